"""Slash commands. Every front end acts through these."""
