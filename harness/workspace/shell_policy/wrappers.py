"""Programs that run another command: what they run, and what they add to it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from harness.workspace.shell_policy.options import split
from harness.workspace.shell_policy.verdict import Objection, Use
from harness.workspace.shell_policy.words import UNKNOWN

FOUND_FILE = "\0found"  # an argument that is some file under the folders being searched
SHELL = re.compile(r"(?:ba|z|da|k)?sh")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)
HARMLESS_ASSIGNMENT = re.compile(
    r"(?:LANG|LC_[A-Z]+|TZ|TERM|COLUMNS|LINES|CI|DEBUG|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_BACKTRACE|RUST_LOG"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|PYTHONHASHSEED|CGO_ENABLED)=[\w.,:*=-]*|(?:GIT_)?PAGER=(?:cat)?|TZ=\w+/\w+"
)


class Wrapper(NamedTuple):
    valued: str = ""  # harmless options that take a value
    flags: str = ""  # harmless options that take none
    operands: int = 0  # before the command


WRAPPERS = {
    "env": Wrapper("-u --unset", "-i -0 --ignore-environment"),
    "timeout": Wrapper("-k -s --kill-after --signal", "-v --foreground --preserve-status", operands=1),
    "nice": Wrapper("-n --adjustment", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    "stdbuf": Wrapper("-i -o -e"),
    "time": Wrapper(flags="-p -v"),
    "command": Wrapper(flags="-p"),
    "xargs": Wrapper("-n -P -L -I -d --max-args --max-procs", "-0 -r -t --null --no-run-if-empty"),
    "sudo": Wrapper("-u -g -C -D -h -p -R -T -U --user --group"),
    "doas": Wrapper("-u"),
    **dict.fromkeys(["builtin", "exec", "nohup", "setsid"], Wrapper()),
}
FIND_WRITING = ("-delete", "-fprint", "-fprint0", "-fprintf", "-fls", "-files0-from", "-execdir", "-ok", "-okdir")
FIND_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
FIND_NARROWING = re.compile(r"-i?(?:name|path|regex|wholename|lname)")


class Wrapped(NamedTuple):
    command: list[str]
    objections: list[Objection]


def unwrap(program: str, arguments: Sequence[str], input_lists_files: bool) -> Wrapped:
    wrapper = WRAPPERS[program]
    parsed = split(arguments, wrapper.valued, stop_at_operand=True)
    command = parsed.operands[wrapper.operands :]
    if program == "command" and parsed.find("-v -V"):
        return Wrapped(["type", *command], [])
    known = f"{wrapper.valued} {wrapper.flags}".split()
    unknown = [option for option in parsed.options if option.name not in known]
    objections = [Objection(f"passes {option.name} to {program}", option.word) for option in unknown]
    if any(UNKNOWN in word for word in arguments[: len(arguments) - len(command)]):
        objections.append(Objection(f"gives {program} an argument that is only known when it runs"))
    if program in ("sudo", "doas"):
        objections = [Objection("runs as another user", program)]
    if program == "xargs":
        added = FOUND_FILE if input_lists_files and not parsed.find("-d") else UNKNOWN
        command = command or ["echo"]
        placeholders = [option.value for option in parsed.find("-I")]
        if placeholders:
            command = [_filled_in(word, placeholders[-1], added) for word in command]
        else:
            command = [*command, added, added]  # twice, as a second operand can be an output
    return Wrapped(command, objections)


def _filled_in(word: str, placeholder: str, value: str) -> str:
    """As part of a longer word, the placeholder could make anything."""
    if word == placeholder:
        return value
    return word.replace(placeholder, UNKNOWN)


def shell_script(arguments: Sequence[str]) -> str | None:
    """The script of `sh -c SCRIPT`."""
    parsed = split(arguments, "-o -O", stop_at_operand=True)
    if parsed.find("-c") and parsed.operands:
        return parsed.operands[0]
    return None


def has_plain_options(arguments: Sequence[str]) -> bool:
    """Other options make a shell load files, or read its script in another way."""
    parsed = split(arguments, "-o", stop_at_operand=True)
    return all(o.name in ("-c", "-e", "-u", "-x", "-l") or o.value == "pipefail" for o in parsed.options)


def find_use(arguments: Sequence[str]) -> tuple[Use, list[list[str]], bool]:
    """What `find` itself does, the commands that it runs, and whether it picks files by name."""
    use, commands, words = Use(only_reads=True), [], []
    rest = iter(arguments)
    for word in rest:
        words.append(word)
        if word in FIND_RUNNING:
            commands.append(_take_exec_command(rest))
    start = next((i for i, word in enumerate(words) if word not in ("-H", "-L", "-P", "-E", "--")), len(words))
    end = next((i for i in range(start, len(words)) if words[i].startswith("-") or words[i] in "(!"), len(words))
    use.paths = words[start:end] or ["."]
    use.others = [word for before, word in zip(["", *words], words, strict=False) if not FIND_NARROWING.match(before)]
    use.follows_links = "-L" in words or "-follow" in words
    use.objections = [Objection(f"can write or run something, through {w}", w) for w in words if w in FIND_WRITING]
    narrowed = any(FIND_NARROWING.fullmatch(a) and b != "*" for a, b in pairwise(words))
    return use, commands, (narrowed or "-empty" in words) and not {"!", "-not"} & set(words)


def _take_exec_command(rest: Iterator[str]) -> list[str]:
    """Consumes the words after `-exec`, up to its `;` or `{} +`."""
    command: list[str] = []
    for word in rest:
        if word == ";":
            break
        if word == "+" and command[-1:] == [FOUND_FILE]:
            return [*command, FOUND_FILE]  # it gets several files at once
        command.append(_filled_in(word, "{}", FOUND_FILE))
    return command


def finds_plain_files(arguments: Sequence[str]) -> bool:
    """Whether `find` is sure to list no link."""
    before_or = list(takewhile(lambda word: word not in ("-o", "-or", ","), arguments))
    in_brackets = before_or.count("(") > before_or.count(")") and arguments.count("(") == 1
    tests = list(takewhile(lambda word: word not in ("(", "!", "-not", "-print", "-print0", *FIND_RUNNING), arguments))
    return ("-type", "f") in pairwise(tests) and (in_brackets or len(before_or) == len(arguments))


def listed_folders(words: Sequence[str]) -> list[str] | None:
    """If the command prints nothing but names of files, the folders in which those might be links."""
    program, *arguments = words or [""]
    if program == "find" and not {"-printf", "-ls", *FIND_RUNNING} & set(arguments):
        if finds_plain_files(arguments):
            return []
        return find_use(arguments)[0].paths
    if program == "git" and arguments[:1] == ["ls-files"] and not split(arguments).find("--format"):
        return ["."]
    options = {option.name for option in split(arguments, "-e -g -t --type --glob --include").options}
    plain = {"-l", "--files", "-r", "-i", "-E", "-F", "-w", "-e", "-g", "-t", "-0", "-Z", "--include", "--exclude-dir"}
    plain |= {"--type", "--glob"}
    if program in ("grep", "rg") and options & {"-l", "--files"} and options <= plain:
        return []
    return None
