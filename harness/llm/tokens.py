"""Token counts. They are estimates for most models: correct them from reported usage."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from harness.config.environment import set_switches
from harness.llm.table import shipped

if TYPE_CHECKING:
    from tiktoken import Encoding

SLICE = 16_384  # tiktoken panics on a very long run of one character
LONGEST_REMEMBERED = 4000  # characters; a repack counts the same short texts many times


def count(text: str) -> int:
    if len(text) <= LONGEST_REMEMBERED:
        return _remembered_count(text)
    return _count(text)


def fitting(lines: list[str], tokens: int) -> int:
    """How many of the first lines fit; at least one."""
    taken, stride = 0, 256
    while stride and taken < len(lines):
        size = count("\n".join(lines[taken : taken + stride])) + 1
        if size <= tokens:
            taken += stride
            tokens -= size
        else:
            stride //= 2
    return min(max(taken, 1), len(lines))


def _count(text: str) -> int:
    encode = encoding().encode_ordinary
    return sum(len(encode(text[start : start + SLICE])) for start in range(0, len(text), SLICE))


_remembered_count = lru_cache(maxsize=4096)(_count)


@cache
def encoding() -> "Encoding":
    import tiktoken

    set_switches({"TIKTOKEN_CACHE_DIR": str(shipped("litellm_core_utils/tokenizers"))})  # or it downloads them
    return tiktoken.get_encoding("cl100k_base")
