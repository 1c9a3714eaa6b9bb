"""Keeps the index in step with the files, in this process or in a child."""
