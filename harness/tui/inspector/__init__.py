"""The inspector: every request of a session, and why it held what it held."""
