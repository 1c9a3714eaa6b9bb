"""The one filter that all text passes before it is stored, indexed or sent."""

from harness.secrets.file_kinds import is_secret_file
from harness.secrets.known import Origin
from harness.secrets.masking import MASK, Secrets, Stream

__all__ = ["MASK", "Origin", "Secrets", "Stream", "is_secret_file"]
