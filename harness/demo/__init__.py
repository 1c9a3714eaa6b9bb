"""`harness demo`: the real engine on a sample project, with a guide at the prompt and recorded replies."""
