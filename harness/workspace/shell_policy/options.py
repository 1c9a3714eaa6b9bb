"""Splits arguments into options and operands, as most programs do."""

from collections.abc import Sequence
from typing import NamedTuple


class Option(NamedTuple):
    name: str  # "-o" or "--output"
    value: str
    word: str  # the argument that it came from, such as "-uo"


class Arguments(NamedTuple):
    options: list[Option]
    operands: list[str]

    def find(self, names: str) -> list[Option]:
        """The options among `names`, which are parted by spaces. Long options may be abbreviated, as GNU allows."""
        wanted = names.split()
        return [
            option
            for option in self.options
            if option.name in wanted or (len(option.name) > 2 and any(name.startswith(option.name) for name in wanted))
        ]


def split(arguments: Sequence[str], valued: str = "", stop_at_operand: bool = False) -> Arguments:
    """`valued` names the options that take a value."""
    takes_value = valued.split()
    options: list[Option] = []
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            options.append(Option(name, next(rest, "") if name in takes_value and not equals else value, word))
        elif word.startswith("-") and len(word) > 1:
            for index, letter in enumerate(word[1:], 2):
                if "-" + letter in takes_value:
                    options.append(Option("-" + letter, word[index:] or next(rest, ""), word))
                    break
                options.append(Option("-" + letter, "", word))
        else:
            operands += [word, *(rest if stop_at_operand else ())]
    return Arguments(options, operands)
