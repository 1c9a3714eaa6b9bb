"""Where secret values are learnt: the environment, and the project's files of secrets."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from harness.secrets import formats
from harness.secrets.known import KnownValues
from harness.secrets.values import ABOUT_A_SECRET, PATH_OR_ADDRESS, is_secret_setting, looks_random
from harness.stamps import settled_stamp

MAX_FOLDERS = 20_000
MAX_FILE_BYTES = 1 << 20
# Shorter lines of a value that has several, or of a private key, could be ordinary text.
SHORTEST_VALUE_LINE = 12
SHORTEST_KEY_LINE = 20
SECRET_FILE = re.compile(
    r"(?i)\.env(?:rc|[._-].*)?|.*\.env|\.flaskenv|\.dev\.vars|\.secrets|\.npmrc|\.pypirc|[._]netrc|\.pgpass"
    r"|\.git-credentials|credentials(?:\.json)?|secrets?\.(?:toml|ya?ml|json|ini|properties)|.*\.tfvars"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|.*\.(?:pem|key|p8|p12|pfx|jks|keystore)"
)
TEMPLATE = re.compile(r"(?i)(?:^|[._-])(?:example|sample|template|dist|schema)(?:$|[._-])|\.(?:[cm]?[jt]s|py|md)$")
DOTENV = re.compile(r"(?i)env|vars|\.secrets$")
SKIPPED_FOLDER = re.compile(
    r"\.(?:git|hg|svn|tox|uv|next|gradle|\w*cache)|\.?venv|node_modules|__pycache__|site-packages"
)
SETTING = re.compile(
    r"""^[ \t]*+(?P<comment>\#[ \t]*+)?(?:export[ \t]++|//\S{1,200}:(?=_))?
    ["']?(?P<name>[\w.-]++)["']?[ \t]*+[=:][ \t]*+
    (?="(?P<double>(?:[^"\\]|\\.){0,20000}+)"|'(?P<single>[^']{0,20000}+)'|(?P<bare>[^\n]*+))""",
    re.MULTILINE | re.VERBOSE,
)
IDENTIFIER = re.compile(r"[A-Za-z_.:-]+")
PLAINLY_SECRET = re.compile(r"(?i)pass|pw|secret|token|api|private|access|crypt|sign|master")
TRAILING_COMMENT = re.compile(r"(?:^|[ \t])#.*")
PASSWORD_FIELDS = {  # by the file's name, without its leading dot or underscore
    "netrc": re.compile(r"\bpassword[ \t]++(\S++)"),
    "pgpass": re.compile(r"^(?:[^:\n]*+:){4}(.+)", re.MULTILINE),
}
EMBEDDED_SETTING = re.compile(r"[;?&, {]\"?(\w++)\"?(?:=|: ?\")([^;&\s\"]++)")  # connection strings, queries and JSON


def is_secret_file(path: str) -> bool:
    """Whether a file of this name exists to hold secrets. `.env.example` does not."""
    name = path.rpartition("/")[2]
    return bool(SECRET_FILE.fullmatch(name)) and not TEMPLATE.search(name)


class Sources:
    """Adds to `known` and never removes, so a value stays masked after it has been replaced."""

    def __init__(self, root: Path, known: KnownValues) -> None:
        self._known = known
        # Each path has its stamp when it was last read. Those nearest to the top come first.
        self._folders: dict[str, object] = {os.fspath(root): None}
        self._files: dict[str, object] = {}
        self._environment: dict[str, str] = {}

    def read_environment(self) -> None:
        environment = dict(os.environ)
        for name, value in environment.items() - self._environment.items():
            self._learn(name, value)
        self._environment = environment

    def read_files(self, most: int | None = None) -> None:
        """Costs one `stat` for each folder and each file of secrets, or for the `most` of each nearest to the top."""
        waiting = deque(islice(self._folders, most))
        files_before = len(self._files)
        while waiting:
            folder = waiting.popleft()
            if _changed(folder, self._folders):
                waiting += self._list(folder)
        if len(self._files) > files_before:
            most = None  # the new files are at the end
        for path in islice(self._files, most):
            if _changed(path, self._files):
                with suppress(OSError):
                    self._read(Path(path))

    def _list(self, folder: str) -> list[str]:
        """Notes the files of secrets in a folder, and returns its subfolders."""
        subfolders = []
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    if is_secret_file(entry.name):
                        self._files.setdefault(entry.path)
                elif entry.path in self._folders or (
                    len(self._folders) < MAX_FOLDERS and not SKIPPED_FOLDER.fullmatch(entry.name)
                ):
                    self._folders.setdefault(entry.path)
                    subfolders.append(entry.path)
        return subfolders

    def _read(self, path: Path) -> None:
        if not path.is_file():
            return
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES).replace(b"\0", b"").replace(b"\r", b"")  # without NULs, UTF-16 reads too
        for text in {data.decode(encoding, "ignore").lstrip("ÿþï»¿") for encoding in ("utf-8-sig", "cp1252")}:
            self._learn_file(path.name, text)

    def _learn_file(self, file_name: str, text: str) -> None:
        self._learn_embedded(text)
        password_field = PASSWORD_FIELDS.get(file_name[1:])
        if password_field:
            for value in password_field.findall(text):
                self._learn("password", value)
        settings = list(_settings(text))
        ordinary = {value for name, value in settings if ABOUT_A_SECRET.fullmatch(name.rpartition("_")[2].lower())}
        for name, value in settings:
            # As in STORE_KEY=user_prefs.
            names_something = bool(IDENTIFIER.fullmatch(value)) and not PLAINLY_SECRET.search(name)
            also_ordinary = (value in ordinary or names_something) and not looks_random(value)
            self._learn(name, value, also_ordinary)
            if DOTENV.search(file_name) and _is_unnamed_secret(name, value):
                self._known.add(value)

    def _learn(self, name: str, value: str, also_ordinary: bool = False) -> None:
        self._learn_embedded(value)
        if is_secret_setting(name, value) and "-----BEGIN" not in value:
            for line in value.split("\n"):
                if line.strip() and (line == value or len(line.strip()) >= SHORTEST_VALUE_LINE):
                    self._known.add(line.strip(), also_ordinary)
        for inner_name, inner_value in EMBEDDED_SETTING.findall(value):
            if is_secret_setting(inner_name, inner_value):
                self._known.add(inner_value)

    def _learn_embedded(self, text: str) -> None:
        """Passwords in URLs, and each line of a private key, since either may be printed alone."""
        for start, end in formats.url_passwords(text):
            doubles_as_user = text.endswith(f"//{text[start:end]}:", 0, start)
            for spelling in (text[start:end], unquote(text[start:end])):
                if spelling.isprintable():
                    self._known.add(spelling, doubles_as_user)
        text = text.replace("\\n", "\n")
        for start, end in formats.private_keys(text, formats.KeyState())[0]:
            if end - start >= SHORTEST_KEY_LINE:
                self._known.add(text[start:end])


def _settings(text: str) -> Iterator[tuple[str, str]]:
    for found in SETTING.finditer(text):
        name, double, single, bare = found.group("name", "double", "single", "bare")
        if bare is not None:
            value = TRAILING_COMMENT.sub("", bare).strip().strip("`")
            if not value and " " not in bare:  # a value that starts with #, not a comment
                value = bare.strip()
            if not (found["comment"] and " " in value):  # that is prose, not a setting that was commented out
                yield name, value
        elif single is not None:
            yield name, single
        else:
            yield name, double
            yield name, re.sub(r"\\([\"\\$])", r"\1", double)


def _is_unnamed_secret(name: str, value: str) -> bool:
    """A generated value in a .env file is secret under any name but that of an identifier or a checksum."""
    if re.search(r"(?i)(?:^|_)(?:id|sha\d*|commit|revision|version|digest|image|arn|bucket|host|public\w*)$", name):
        return False
    public_address = PATH_OR_ADDRESS.fullmatch(value) and not re.search(r"(?i)hook|dsn", name)
    return looks_random(value) and len(value.split()) == 1 and not public_address


def _changed(path: str, stamps: dict[str, object]) -> bool:
    """Also notes the new stamp."""
    before = stamps[path]
    stamps[path] = settled_stamp(path)
    return before != stamps[path]
