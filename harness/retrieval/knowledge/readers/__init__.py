"""Turns the user's files and tables into sections of text."""
