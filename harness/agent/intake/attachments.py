"""What a message brings in with `@`: finding the targets, and loading images and web pages."""

import asyncio
import base64
import re
from pathlib import Path

from harness.errors import HarnessError
from harness.workspace.files.reading import decode, read_bytes

MAX_IMAGE_BYTES = 3_750_000  # 5 MB once encoded, which is the most that every provider accepts
MAX_PAGE_BYTES = 2_000_000
PAGE_SECONDS = 20
MOST_REDIRECTS = 5
LONGEST_TARGET = 4096
BRACKETS = ("()", "[]", "{}")
CLOSING_PUNCTUATION = ".,;:!?'*"
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
IMAGE_STARTS = {"png": rb"\x89PNG\r\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"(?s)RIFF....WEBP"}

HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts written without spaces
AT = rf"(?<![^\W{HAN}])(?<![.+%/\\@=-])@"  # not the middle of an e-mail address, a URL or a package's version
_FENCED = r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*$(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
_INLINE = r"(?<!`)(?P<ticks>`{1,3}+)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)"
_QUOTED = r"""(?P<quoted>"[^"\n]{1,4096}"|'[^'\n]{1,4096}'|“[^”\n]{1,4096}”)(?P<lines>:\d+(?:-\d+)?)?"""
_BARE = r"""(?P<bare>(?:\\ |[^\s"`<>，。；：！？、（）【】《》「」『』“”‘’…])+)"""
_MENTION = re.compile(rf"{_FENCED}|{_INLINE}|{AT}(?:{_QUOTED}|{_BARE})", re.MULTILINE)
_RUN_ON = re.compile(rf"(\.[A-Za-z0-9]{{1,8}}(?::\d+(?:-\d+)?)?)(?:[{HAN}][^/.]*|'s\W*)$")


def mentions(text: str) -> list[str]:
    """The targets in order, each once: paths (perhaps with `:FIRST-LAST`), symbols and URLs. They may not exist."""
    if "@" not in text:
        return []
    targets = [_target_of(found) for found in _MENTION.finditer(text)]
    return list(dict.fromkeys(target for target in targets if target.strip("@")))


def _target_of(found: re.Match[str]) -> str:
    """Empty for code, which is matched only so that it is skipped."""
    if found["quoted"]:
        return found["quoted"][1:-1] + (found["lines"] or "")
    return _without_punctuation(found["bare"] or "")


def mention_of(target: str) -> str:
    """How to write a target so that `mentions` gives it back."""
    if mentions(f"@{target}") == [target]:
        return f"@{target}"
    if '"' in target:
        return f"@'{target}'"
    return f'@"{target}"'


def _without_punctuation(target: str) -> str:
    """A closing bracket belongs to the sentence, unless the target opened it."""
    target = _RUN_ON.sub(r"\1", target[:LONGEST_TARGET].replace("\\ ", " "))
    unopened = {pair[1]: target.count(pair[1]) - target.count(pair[0]) for pair in BRACKETS}
    target = target.rstrip(CLOSING_PUNCTUATION)
    while target and unopened.get(target[-1], 0) > 0:
        unopened[target[-1]] -= 1
        target = target[:-1].rstrip(CLOSING_PUNCTUATION)
    return target


def is_image(path: Path | str) -> bool:
    return Path(path).suffix.lower() in IMAGE_SUFFIXES


def load_image(path: Path) -> str:
    """A data URL, typed by the file's content: providers reject a JPEG that is called a PNG."""
    data = read_bytes(path)
    if len(data) > MAX_IMAGE_BYTES:
        raise HarnessError(f"{path} is {len(data) / 1e6:.2f} MB; an image may be {MAX_IMAGE_BYTES / 1e6} MB at most.")
    for kind, start in IMAGE_STARTS.items():
        if re.match(start, data):
            return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    raise HarnessError(f"{path} is not a PNG, JPEG, GIF or WebP image.")


async def fetch_page(url: str) -> str:
    """HTML as Markdown, and other text as it is."""
    import httpx

    if not url.lower().startswith(("http://", "https://")):
        raise HarnessError(f"Cannot fetch {url}: only http and https are supported.")
    data = bytearray()
    try:
        async with (
            asyncio.timeout(PAGE_SECONDS),
            httpx.AsyncClient(follow_redirects=True, max_redirects=MOST_REDIRECTS, timeout=None) as client,
            client.stream("GET", url, headers={"Accept": "text/markdown, text/html, text/*;q=0.9, */*;q=0.1"}) as reply,
        ):
            kind = reply.headers.get("content-type", "text/plain").partition(";")[0].lower()
            if not reply.is_success:
                raise HarnessError(f"Cannot fetch {url}: the server answered {reply.status_code}.")
            if not re.search(r"^text/|json|xml$|yaml|toml|javascript", kind):
                raise HarnessError(f"Cannot use {url}: it is {kind}, not text.")
            async for chunk in reply.aiter_bytes():
                data += chunk
                if len(data) > MAX_PAGE_BYTES:
                    raise HarnessError(f"Cannot use {url}: a page may be {MAX_PAGE_BYTES / 1e6:g} MB at most.")
    except TimeoutError:
        raise HarnessError(f"Cannot fetch {url}: no whole answer in {PAGE_SECONDS} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise HarnessError(f"Cannot fetch {url}: {error or type(error).__name__}") from None
    return await asyncio.to_thread(_page_text, bytes(data), "html" in kind, url)


def _page_text(data: bytes, is_html: bool, url: str) -> str:
    from harness.retrieval.knowledge.readers.documents import html

    if not is_html:
        return decode(data)
    try:
        return "\n\n".join(f"## {section.title}\n\n{section.content.strip()}" for section in html(decode(data), url))
    except RecursionError:
        raise HarnessError(f"Cannot use {url}: its HTML is nested too deeply.") from None
