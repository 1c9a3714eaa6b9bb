"""What enters working memory from the user and the project: messages, pins, rules and skills."""
