"""Plain data that every other part shares: events, items, manifests and messages."""
