"""Offers a project's knowledge, code search and sessions to other agents, over MCP and plain HTTP."""
