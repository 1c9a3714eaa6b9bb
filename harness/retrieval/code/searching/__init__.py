"""From a message to files: `query`, `signals`, `ranking`, `grounds`, `selection`. `searcher` runs them in order."""
