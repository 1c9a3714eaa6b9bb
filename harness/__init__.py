"""A terminal coding agent that treats context as working memory."""
