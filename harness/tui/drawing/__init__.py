"""Turns text, Markdown, code and diffs into styled lines, in the colours of a theme."""
