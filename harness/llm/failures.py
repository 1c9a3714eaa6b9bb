"""What a failed call means: try again, repack, or tell the user how to fix it."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from harness.llm.errors import ModelError, Overflow, ReasoningRejected
from harness.llm.providers import provider
from harness.llm.route import OLLAMA, Route
from harness.records.text import clip, printable

if TYPE_CHECKING:
    from httpx import Response

OVERFLOW = re.compile(
    r"(prompt|input) (is )?too long|context[ _](length|window|size|limit)|maximum (prompt|model|context) length"
    r"|token count.{0,20} exceeds|exceeded model token limit|reduce the length|too many (input )?tokens"
    r"|request.too.large|longer than the model|tokens exceed the configured limit",
    re.IGNORECASE,
)
LIMIT = (
    r"> (\d+)",
    r"(?:maximum (?:context|prompt|model) length|context (?:size|length|window)|tokens allowed|limit)\D{0,12}?(\d+)",
    r"(\d+) maximum",
)
SENT = (
    r"(\d+) (?:tokens |\+ \d+ )?>",
    r"(\d+) (?:input tokens|in the messages)",
    r"(?:resulted in|requested|contains|request|token count|prompt|input)\W{1,3}(?:about )?(\d+)",
)
REASONING = re.compile(
    r"bound to a different conversation|invalid `?signature|thought.signature|encrypted.content|reasoning_content"
    r"|of type 'reasoning'|`(redacted_)?thinking`.{0,40}block",
    re.IGNORECASE,
)
SPENT = re.compile(r"insufficient_quota|spend(ing)? (cap|limit)|usage limit|credit balance", re.IGNORECASE)
BAD_KEY = re.compile(r"api.key.(not.valid|invalid)|incorrect api key", re.IGNORECASE)
MOST_CAUSES = 20  # a chain of exceptions can be circular
SHORTEST_KEY = 8  # anything shorter is a placeholder, and may be an ordinary word
GIST_LENGTH = 300
SEARCHED_LENGTH = 4000  # of an error's text, for token counts
FEWEST_TOKENS = 256  # a smaller number in an error counts something else


class TransientError(ModelError):
    """Worth another attempt, after `wait` seconds if the server named them."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class UnreachableError(TransientError):
    pass


def explain(error: Exception, route: Route, response: "Response | None" = None) -> ModelError:
    """`response` is the server's own answer, where litellm's errors lose its status and headers."""
    import httpx

    causes = list(_causes(error))
    if response is not None and response.is_error:
        refused, text, status = response, response.text, response.status_code
    else:
        refused, text, status = None, str(error), getattr(error, "status_code", 400)
    said = _gist(text, route)
    if any(isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError) for cause in causes):
        fix = "Start the server, or correct --api-base" if route.local else "Check the network and any proxy"
        return UnreachableError(f"Cannot reach {route.host} ({_gist(str(causes[-1]), route)}). {fix}")
    if any(isinstance(cause, httpx.TimeoutException) for cause in causes):
        return TransientError(f"{route.host} stopped answering")
    if status != 429 and (status == 413 or OVERFLOW.search(text)):
        return Overflow(f"The request is too long for {route.name}: {said}", _number(LIMIT, text), _number(SENT, text))
    if status == 400 and REASONING.search(text):
        return ReasoningRejected(f"{route.name} refused its earlier reasoning: {said}")
    if status == 401 or BAD_KEY.search(text):
        return ModelError(f"{route.host} did not accept the key. Check {provider(route.prefix).key}. It said: {said}")
    if status == 402 or (SPENT.search(text) and _retry_after(refused) is None):
        return ModelError(f"The account at {route.host} is out of credit or over its limit: {said}")
    if status == 404:
        fix = f"Run `ollama pull {route.model}`" if route.prefix == OLLAMA else "Check --model and --api-base"
        return ModelError(f"{route.host} does not serve {route.model}. {fix}. It said: {said}")
    if refused is not None and (status in (408, 409, 429) or status >= 500):
        what = {429: "is rate limiting", 503: "is overloaded", 529: "is overloaded"}.get(status, "failed")
        return TransientError(f"{route.host} {what} ({status}): {said}", _retry_after(refused))
    if response is not None and response.is_success and "html" in response.headers.get("content-type", ""):
        return ModelError(f"{route.host} answered with a web page, not as a model server. Check --api-base.")
    if refused is None and (response is not None or any(isinstance(cause, httpx.TransportError) for cause in causes)):
        return TransientError(f"The reply from {route.host} broke off: {said}")
    if "LLM Provider NOT provided" in text:
        return ModelError(f"{route.name} is not a known model. Write it as provider/model, or add --api-base.")
    return ModelError(f"{route.name} refused the request ({status}): {said}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(MOST_CAUSES):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _gist(text: str, route: Route) -> str:
    """The provider's own words, without the wrapping and without the key, which some quote."""
    with suppress(ValueError):
        body = json.loads(text)
        while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
            body = inner
        if isinstance(body, str):
            text = body
    text = re.sub(r"^([\w.]+(Error|Exception)(:| -) )+", "", text.partition(" Original exception:")[0])
    for key in provider(route.prefix).keys:
        if len(key) >= SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return printable(clip(text, GIST_LENGTH)).rstrip(".") or "no reason given"


def _number(patterns: tuple[str, ...], text: str) -> int | None:
    """The first token count that one of the patterns finds."""
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", text[:SEARCHED_LENGTH]).replace("\\u003e", ">")
    numbers = (int(found) for pattern in patterns for found in re.findall(pattern, plain, re.IGNORECASE))
    return next((number for number in numbers if number >= FEWEST_TOKENS), None)


def _retry_after(response: "Response | None") -> float | None:
    if response is None:
        return None
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', response.text)  # Gemini
    value = response.headers.get("retry-after", "")
    if not value and in_body:
        value = in_body[1]
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
