"""What the inspector shows, worked out from stored requests."""
