"""The turn: requests, tool calls, summaries and citations."""
