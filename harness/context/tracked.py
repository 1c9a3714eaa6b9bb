"""An item in working memory."""

from dataclasses import dataclass

from harness.records.items import Item, Quotes, Span


@dataclass(slots=True, eq=False)
class TrackedItem:
    """An item, and what has happened to it since it arrived."""

    item: Item
    order: int
    time: float
    task: int
    used: int  # the order of the latest item when this one was last needed
    tokens: int  # its share of the request
    span: Span | None  # where its lines are now
    quotes: dict[str, Quotes]
    stub: str = ""  # the tool call that brought it, in one line
    mark: str = ""  # the user's word on it
    verbatim: bool = True  # the request shows its lines in one piece, as they are now
    change: str = ""  # "edited" by the model or "refreshed" from the disk
    lost: tuple[str, ...] = ()
    trimmed: bool = False
    ends_turn: bool = False
    extracted: bool = False
    gone: str = ""  # why it left

    @property
    def held(self) -> bool:
        return self.mark == "kept" or (self.item.kind == "pin" and not self.mark)
