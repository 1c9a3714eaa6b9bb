"""From a message to files: `query`, `signals`, `ranking`, `selection`. `searcher` runs them in that order."""
