"""What the model sees. No I/O: file contents, counts, prices and the time are passed in."""
