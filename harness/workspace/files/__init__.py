"""A project's files: naming, listing, reading, editing and watching them."""
