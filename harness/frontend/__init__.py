"""What every front end shares: wording, completion and the first run."""
