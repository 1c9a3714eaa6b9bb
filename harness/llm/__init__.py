"""The litellm adapter: streaming, retries, tokens and prices."""
