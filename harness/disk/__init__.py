"""Tells what has changed on disk, without reading it."""
