"""The one filter that all text passes before it is stored, indexed or sent."""

from harness.secrets.masking import MASK, Secrets, Stream
from harness.secrets.sources import is_secret_file

__all__ = ["MASK", "Secrets", "Stream", "is_secret_file"]
