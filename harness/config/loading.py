"""Reads settings: the user's file, then the project's, then flags."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from harness.config import trust
from harness.config.folders import config_folder
from harness.config.settings import Settings
from harness.errors import HarnessError

Table = dict[str, Any]
MAX_BYTES = 1 << 20
ADDED_TOGETHER = ("allow", "forbid", "content")  # a project must not be able to lift the user's rules


def user_file() -> Path:
    return config_folder() / "config.toml"


def project_file(root: Path) -> Path:
    return root / ".harness" / "config.toml"


def load_settings(root: Path, flags: Table | None = None) -> Settings:
    project = read_table(project_file(root))
    if trust.withheld(root, project):
        project, _ = trust.split(project)
    return _checked(_merge(_merge(read_table(user_file()), project), flags or {}), "the command line")


def untrusted_settings(root: Path) -> Table:
    """The project's settings that are ignored until the user trusts them."""
    return trust.withheld(root, read_table(project_file(root)))


def save_user_settings(**values: Any) -> None:
    """Sets keys in the user's file, keeping its comments. A dict sets keys of a table; None removes a key."""
    import tomlkit

    path = user_file()
    document = tomlkit.parse(_text(path))
    for key, value in values.items():
        if isinstance(value, dict):
            document.setdefault(key, {}).update(value)
        elif value is None:
            document.pop(key, None)
        else:
            document[key] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(tomlkit.dumps(document), encoding="utf-8")


def read_table(path: Path) -> Table:
    try:
        table = tomllib.loads(_text(path))
    except UnicodeDecodeError:
        raise HarnessError(f"{path}: TOML must be saved as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise HarnessError(f"{path}: {error}") from None
    _checked(table, str(path))
    return table


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    if path.stat().st_size > MAX_BYTES:
        raise HarnessError(f"{path}: a settings file may hold 1 MB at most")
    return path.read_text(encoding="utf-8-sig")  # TOML is UTF-8 by its specification


def _checked(table: Table, source: str) -> Settings:
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise HarnessError(f"{source}: {_explain(str(error))}") from None


def _explain(problem: str) -> str:
    from msgspec.inspect import LiteralType, type_info

    what, _, place = problem.partition(" - at ")
    place = place.strip("`").removeprefix("$.")
    kind: Any = type_info(Settings)
    for key in re.findall(r"\w+", re.sub(r"\[.*\]", "", place)):
        kind = next((field.type for field in getattr(kind, "fields", ()) if field.encode_name == key), None)
        kind = getattr(kind, "value_type", kind)  # of a table of tables
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", what, re.DOTALL):
        near = difflib.get_close_matches(unknown[1], [field.encode_name for field in kind.fields], 1)
        name = f"{place}.{unknown[1]}" if place else unknown[1]
        return f"unknown setting `{name}`" + (f"; did you mean `{near[0]}`?" if near else "")
    words = [word for each in getattr(kind, "types", [kind]) if isinstance(each, LiteralType) for word in each.values]
    return f"`{place}`: {what}" + (f"; choose one of {', '.join(map(str, words))}" if words else "")


def _merge(base: Table, over: Table) -> Table:
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
        elif key in ADDED_TOGETHER and isinstance(value, list):
            merged[key] = [*base.get(key, []), *value]
        else:
            merged[key] = value
    return merged
