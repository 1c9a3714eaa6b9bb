"""The conversation: events become blocks, and blocks become lines only when they are in view."""
