"""Which files a path or an import means, and which files a piece of code depends on."""

import posixpath
import re

from harness.retrieval.code.languages import extension_of, language_of, module_of
from harness.retrieval.code.storage.postings import DEFINES, key
from harness.retrieval.code.storage.snapshot import IndexSnapshot

DEEPEST = 20  # parts of a path
SEPARATOR = re.compile(r"[./\\:]+")
USED_NAME = re.compile(r"\b(?:(\w{3,})(?: ?\(|\.\w)|([A-Z]\w{2,}))")
PACKAGE_SCOPED = ("go", "java", "kotlin", "csharp", "swift", "ruby", "php", "c", "cpp")  # names arrive with no import


def files_at(snapshot: IndexSnapshot, written: str) -> list[int]:
    """The files that a path may mean. It can be a mere ending, or come from another machine."""
    path = written.replace("\\", "/").lower().removeprefix("./")
    parts = module_of(path).split("/")[-DEEPEST:]
    name = "/" + path.rpartition("/")[2]
    files = [file for file in _ending_like(snapshot, parts) if f"/{snapshot.paths[file].lower()}".endswith(name)]
    return [file for file in files if snapshot.paths[file].lower() == path] or _closest(snapshot, files, parts)


def modules_named(snapshot: IndexSnapshot, written: str) -> list[int]:
    """The files for the longest start of a name such as `shop.auth.login.User`."""
    parts = [part for part in SEPARATOR.split(written.lower()) if part not in ("", "@", "~", "crate", "super", "self")]
    for end in range(len(parts), 0, -1):
        files = _ending_like(snapshot, parts[:end])
        if files:
            return _closest(snapshot, files, parts[:end])
    return []


def _ending_like(snapshot: IndexSnapshot, parts: list[str]) -> list[int]:
    """The files whose module paths end in the same two parts, or in the same one if either has no more."""
    files = snapshot.by_ending.get("/".join(parts[-2:]), [])
    if len(parts) > 1:
        return files + snapshot.by_ending.get(f"/{parts[-1]}", [])
    return files


def _closest(snapshot: IndexSnapshot, files: list[int], parts: list[str]) -> list[int]:
    if len(files) <= 1:
        return files
    for length in range(len(parts), 1, -1):
        ending = "/" + "/".join(parts[-length:])
        sharing = [file for file in files if f"/{snapshot.modules[file]}".endswith(ending)]
        if sharing:
            return sharing
    return files


def imported_by(snapshot: IndexSnapshot, file: int) -> list[int]:
    if file not in snapshot.imports:
        found = (_resolve(snapshot, file, module) for module in snapshot.outline(file).imports)
        snapshot.imports[file] = [other for other in dict.fromkeys(found) if other is not None and other != file]
    return snapshot.imports[file]


def _resolve(snapshot: IndexSnapshot, file: int, module: str) -> int | None:
    path = snapshot.paths[file]
    folder = posixpath.dirname(path)
    if module.startswith(".") and "/" in module:
        target = posixpath.normpath(posixpath.join(folder, module))
        files = files_at(snapshot, target) or _at_module(snapshot, target.lower(), module_of(target.lower()))
    elif module.startswith("."):
        name = module.lstrip(".")
        levels_up = len(module) - len(name) - 1
        target = posixpath.normpath(posixpath.join(folder, "../" * levels_up, name.replace(".", "/")))
        files = _at_module(snapshot, target.lower(), posixpath.dirname(target).lower())
    else:
        files = []
        if language_of(module):
            files = files_at(snapshot, module)
        if not files:
            files = [other for other in modules_named(snapshot, module) if _is_importable(snapshot, other, module)]
    if len(files) == 1:
        return files[0]
    return max(files, key=lambda other: _nearness(path, snapshot.paths[other]), default=None)


def _at_module(snapshot: IndexSnapshot, *modules: str) -> list[int]:
    for module in modules:
        files = [file for file in _ending_like(snapshot, module.split("/")) if snapshot.modules[file] == module]
        if files:
            return files
    return []


def _is_importable(snapshot: IndexSnapshot, file: int, module: str) -> bool:
    """`import json` does not mean shop/formats/json.py."""
    path = snapshot.paths[file]
    if not path.endswith(".py"):
        return language_of(path) is not None and (extension_of(path) in ("rs", "rb") or bool(SEPARATOR.search(module)))
    package = module.partition(".")[0].lower()
    above, found, _ = f"/{snapshot.modules[file]}/".rpartition(f"/{package}/")
    return bool(found) and not _at_module(snapshot, above.removeprefix("/"))


def _nearness(path: str, other: str) -> tuple[bool, int]:
    return extension_of(path) == extension_of(other), len(posixpath.commonprefix([path, other]))


def used_by(snapshot: IndexSnapshot, file: int, code: str) -> dict[int, list[str]]:
    """The files that define what this part of `file` calls or names, each with those names; and the styles and
    config that it imports."""
    own = {symbol.name for symbol in snapshot.outline(file).symbols}
    imported = imported_by(snapshot, file)
    reachable = set(imported)
    for other in imported:
        if _is_package(snapshot, other):
            reachable.update(imported_by(snapshot, other))
    language = language_of(snapshot.paths[file])
    names = [name for name in dict.fromkeys(map("".join, USED_NAME.findall(code))) if name not in own]
    found = snapshot.find([key(DEFINES, name.lower()) for name in names])
    used: dict[int, list[str]] = {other: [] for other in imported if snapshot.tags[other] & {"style", "config"}}
    for number, name in enumerate(names):
        files = set(snapshot.chunk_files[found.chunk[found.key == number]].tolist())
        if not (language and language.name in PACKAGE_SCOPED and len(files) == 1):
            files &= reachable
        if len(files) == 1:
            other = files.pop()
            if any(symbol.name == name for symbol in snapshot.outline(other).symbols):
                used.setdefault(other, []).append(name)
    return used


def _is_package(snapshot: IndexSnapshot, file: int) -> bool:
    return snapshot.modules[file] == posixpath.dirname(snapshot.paths[file]).lower()
