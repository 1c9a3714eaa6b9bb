"""What kind of file each one is, from its path and its first lines."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec

from harness.errors import HarnessError
from harness.retrieval.code.languages import extension_of, language_of

BY_FOLDER = {  # matched against "/a/b/"
    "test": r"/(\w+[_.-])?(tests|__tests__|spec|testdata|fixtures|__mocks__|e2e)/|^/(src/)?test/|^/testing/|/src/test/",
    "docs": r"^/(doc|documentation|man|website|changelog)/|/docs/",
    "example": r"^/((?!src/)\w+/)?(examples?|samples?|demos?|tutorials?|galleries|\w*bench(marks?)?)/",
    "generated": r"^/(build|out|target)/|/(dist|_*generated_*|[^/]*\.egg-info|__snapshots__)/",
    "vendored": r"/_?(vendor(ed)?|third[_-]?party|extern|externals|site-packages|bower_components)/",
    "legacy": r"/_?(legacy|deprecated|obsolete|archived|old)/",
}
BY_NAME = {
    "test": r"^(test_.*|tests?\.\w+|conftest\.py)$|[._-](test|spec)s?\.\w+$|(?-i:[a-z]Tests?\.\w+$)",
    "docs": r"^(readme|changes|changelog|history|news|authors|license|copying|notice|install)(\.old)?$",
    "config": r"^(\..*|Dockerfile.*|Makefile|CMakeLists\.txt|requirements.*\.txt|.*\.config\.[cm]?[jt]s|setup\.py)$",
    "generated": r"[.-](min|bundle|esm|umd|pb|generated|designer)\.\w+$|_pb2(_grpc)?\.pyi?$|[.-]lock(\.json|\.yaml)?$"
    r"|^(PKG-INFO|go\.sum)$",
    "vendored": r"-\d+\.\d+[\w.]*\.(js|css)$|^(jquery|bootstrap|underscore|lodash)\.(js|css)$",
    "declarations": r"\.(d\.ts|pyi)$",
    "legacy": r"[._-](old|bak|orig|legacy)(\.\w+)?$",
}
BY_EXTENSION = {
    "docs": "md mdx rst txt adoc tex",
    "config": "toml yaml yml ini cfg conf json jsonc json5 xml properties plist in gradle",
    "style": "css scss sass less styl tcss",
    "data": "po pot svg csv tsv map jsonl ndjson geojson log snap eps ps graffle dat ipynb",
    "": "vue svelte astro scala dart lua ex exs erl hs ml clj zig nim jl r m mm pl pm sql proto graphql tf pyx pxd cu"
    " f90 groovy fs vb ps1 sol",  # code, though it is not parsed
}
EXTENSION_TAGS = {extension: tag for tag, extensions in BY_EXTENSION.items() for extension in extensions.split()}
NAME_PATTERNS = {tag: re.compile(pattern, re.IGNORECASE) for tag, pattern in BY_NAME.items()}
COMMENT_LINE = re.compile(r"^ ?[#/*<;-].*", re.MULTILINE)
MINIFIED_LINE = 300  # characters, on average
SMALLEST_MINIFIED = 2000  # characters
HEADER_LENGTH = 600


@lru_cache(maxsize=1 << 13)
def path_tags(path: str) -> frozenset[str]:
    """Empty for plain source code."""
    folder, _, name = path.rpartition("/")
    tags = {tag for tag, pattern in NAME_PATTERNS.items() if pattern.search(name)}
    if not language_of(name):
        tags.add(EXTENSION_TAGS.get(extension_of(name), "" if tags else "text"))
    if "/test/" in f"/{folder}/" and not name.endswith(".py"):  # a Python package may ship helpers under that name
        tags.add("test")
    return _folder_tags(folder) | (tags - {""})


@lru_cache(maxsize=1 << 10)
def _folder_tags(folder: str) -> frozenset[str]:
    return frozenset(tag for tag, pattern in BY_FOLDER.items() if re.search(pattern, f"/{folder.lower()}/"))


def is_generated(path: str, text: str) -> bool:
    minified = language_of(path) is not None and len(text) > SMALLEST_MINIFIED + MINIFIED_LINE * text.count("\n")
    header = " ".join(COMMENT_LINE.findall(text[:HEADER_LENGTH].lower()))
    warned = "do not edit" in header or "do not modify" in header
    return minified or "@generated" in header or (warned and "generated" in header)


class UserTags:
    """The tags that the user's settings give by glob."""

    def __init__(self, globs: Mapping[str, Sequence[str]]) -> None:
        try:
            self._specs = {tag.lower(): GitIgnoreSpec.from_lines(patterns) for tag, patterns in globs.items()}
        except (ValueError, re.error) as error:
            raise HarnessError(f"A glob in retrieval.tags is not valid: {error}.") from None

    def of(self, path: str) -> list[str]:
        return [tag for tag, spec in self._specs.items() if spec.match_file(path)]
