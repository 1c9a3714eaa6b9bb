"""How much room the window and each layer have."""

from dataclasses import dataclass

from harness.config.settings import ContextMode
from harness.records.messages import ModelInfo

REPLY_SHARE = 8  # one part in this many of the window is left for the reply,
LARGEST_REPLY_RESERVE = 16_000  # but no more than this


@dataclass(frozen=True)
class Budget:
    """Sizes in our own tokens, which a provider may count as more."""

    settings: ContextMode
    info: ModelInfo
    scale: float

    @property
    def window(self) -> int:
        return int(self.info.window / self.scale)

    @property
    def limit(self) -> int:
        """The largest request that leaves room for a reply."""
        return self.window - min(self.window // REPLY_SHARE, LARGEST_REPLY_RESERVE)

    @property
    def session(self) -> int:
        return self._share(self.settings.layers.session.budget_percent)

    @property
    def task(self) -> int:
        return self._share(self.settings.layers.task.budget_percent)

    @property
    def newest_calls(self) -> int:
        """The tokens of the most recently used calls that stay however long they are unused."""
        return min(self.settings.keep_tokens, self.window // 16)

    @property
    def layers(self) -> tuple[int, int, int, int]:
        system = self._share(self.settings.layers.system.budget_percent)
        rest = self.window - system - self.session - self.task
        return system, self.session, self.task, max(rest, 0)

    def _share(self, percent: float) -> int:
        return int(self.window * percent / 100)
