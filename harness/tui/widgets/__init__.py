"""General widgets. Most draw by line, so that a change of content needs no new layout."""
