"""Front ends that write line by line: the REPL, and headless output."""
