"""Sessions on disk: the event log, content by hash, migrations and export."""
