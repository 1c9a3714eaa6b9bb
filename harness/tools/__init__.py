"""The model's tools, one a file."""
