"""Search over code and project knowledge."""
