"""Where the user types, with its completions and approvals."""
