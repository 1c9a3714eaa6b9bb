"""A live pane for each layer of working memory."""
