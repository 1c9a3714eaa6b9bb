"""Token counts. They are estimates for most models: correct them from reported usage."""

from functools import cache
from typing import TYPE_CHECKING

from harness.config.environment import set_switches
from harness.llm.table import shipped

if TYPE_CHECKING:
    from tiktoken import Encoding

SLICE = 16_384  # tiktoken panics on a very long run of one character


def count(text: str) -> int:
    encode = encoding().encode_ordinary
    return sum(len(encode(text[start : start + SLICE])) for start in range(0, len(text), SLICE))


@cache
def encoding() -> "Encoding":
    import tiktoken

    set_switches({"TIKTOKEN_CACHE_DIR": str(shipped("litellm_core_utils/tokenizers"))})  # or it downloads them
    return tiktoken.get_encoding("cl100k_base")
