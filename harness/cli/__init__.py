"""Arguments and wiring. Heavy imports wait until a command needs them."""
