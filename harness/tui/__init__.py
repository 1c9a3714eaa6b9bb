"""The Textual app. It draws the engine's events and sends operations, and holds no logic of its own."""
