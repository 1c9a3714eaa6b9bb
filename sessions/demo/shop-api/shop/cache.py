import time


class Cache:
    """Values that expire. It lives in memory, so a restart empties it."""

    def __init__(self, clock=time.monotonic):
        self.clock = clock
        self.entries = {}

    def get(self, key, default=None):
        value, expires = self.entries.get(key, (default, 0))
        return value if self.clock() < expires else default

    def set(self, key, value, seconds):
        self.entries[key] = value, self.clock() + seconds

    def delete(self, key):
        self.entries.pop(key, None)
