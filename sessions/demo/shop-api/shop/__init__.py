"""The service behind the shop."""
