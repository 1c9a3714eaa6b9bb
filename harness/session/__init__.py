"""An open session: its runtime, its event log, approvals, questions, and the files in view."""
