"""What has been masked in this session: to tell the user once, and to know which values the model wrote itself."""

import re
import threading

from harness.context.memory import Memory
from harness.records.events import Captured, Event, Replied, Sent, ToolFinished, UserSaid
from harness.secrets import MASK, Secrets

NAME_BEFORE = re.compile(r"([A-Za-z_][\w.-]*+)[\"']?[ \t]*+[=:][ \t]*+[\"']?\Z")
NAME_REACH = 60  # characters
MOST_NAMED = 3  # in one line


class Masks:
    def __init__(self, secrets: Secrets, memory: Memory) -> None:
        self.written_by_model: set[str] = set()
        # Each mask, and the name that it first stood beside. A resumed session has told of those that it holds.
        self.names = {mask: "" for tracked in memory.items.values() for mask in MASK.findall(tracked.item.text)}
        self._secrets = secrets
        self._lock = threading.Lock()
        self._untold: list[str] = []
        self._made_since_request: set[str] = set()

    def apply(self, text: str) -> str:
        """Masks the text. It may be called from any thread."""
        masked = self._secrets.mask(text)
        found = list(MASK.finditer(masked))
        if not found:
            return masked
        with self._lock:
            self._made_since_request |= {each[0] for each in found} - set(MASK.findall(text))
            for each in found:
                if each[0] not in self.names and self._secrets.has_made(each[0]):
                    self.names[each[0]] = _name_before(masked, each.start())
                    self._untold.append(each[0])
        return masked

    def follow(self, event: Event) -> str:
        """Takes each event of the session. Returns a line for the user, if one is due after it."""
        with self._lock:
            if isinstance(event, Sent):
                self._made_since_request.clear()
            elif isinstance(event, Replied):
                in_calls = {mask for call in event.reply.calls for mask in MASK.findall(call.arguments)}
                self.written_by_model |= in_calls & self._made_since_request
            elif self._untold and isinstance(event, UserSaid | ToolFinished | Captured):
                untold, self._untold = self._untold, []
                return self._news(untold)
        return ""

    def label(self, mask: str) -> str:
        return f"{self.names.get(mask, '')} {mask}".strip()

    def _news(self, masks: list[str]) -> str:
        listed = ", ".join(map(self.label, masks[:MOST_NAMED]))
        if len(masks) > MOST_NAMED:
            listed += f" and {len(masks) - MOST_NAMED} more"
        return f"Masked {listed}. No secret? Use /unmask."


def _name_before(text: str, position: int) -> str:
    name = NAME_BEFORE.search(text, max(0, position - NAME_REACH), position)
    if not name:
        return ""
    return name[1]
