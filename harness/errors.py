"""The error that users read."""


class HarnessError(Exception):
    """A problem whose message names the cause. It is shown as it is, without a traceback."""
