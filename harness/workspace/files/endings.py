"""Line endings: which ones a text has, and the "\\n" form in which the model sees it."""

ENDINGS = {"LF": "\n", "CRLF": "\r\n", "CR": "\r"}


def is_cr_only(text: str) -> bool:
    return "\r" in text and "\n" not in text


def with_lf(text: str) -> str:
    """Beside other endings, a lone carriage return is part of its line, as it is for git and grep."""
    if is_cr_only(text):
        return text.replace("\r", "\n")
    return text.replace("\r\n", "\n")


def endings_of(text: str) -> str:
    """Such as "CRLF" or "mixed LF and CRLF". A text with no line ending counts as "LF"."""
    names = [name for name, count in _counts(text).items() if count]
    if len(names) > 1:
        return "mixed " + " and ".join(names)
    if names:
        return names[0]
    return "LF"


def usual_ending(text: str) -> str:
    counts = _counts(text)
    return ENDINGS[max(counts, key=counts.__getitem__)]


def _counts(text: str) -> dict[str, int]:
    pairs = text.count("\r\n")
    return {"LF": text.count("\n") - pairs, "CRLF": pairs, "CR": text.count("\r") - pairs}
