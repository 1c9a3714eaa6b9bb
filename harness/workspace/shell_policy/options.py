"""Splits arguments into options and operands, as most programs do."""

from collections.abc import Sequence
from typing import NamedTuple


class ParsedOption(NamedTuple):
    name: str  # "-o" or "--output"
    value: str
    word: str  # the argument that it came from, such as "-uo"


class ParsedArguments(NamedTuple):
    options: list[ParsedOption]
    operands: list[str]

    def find(self, names: str) -> list[ParsedOption]:
        """The options among `names`, which are parted by spaces. Long options may be abbreviated, as GNU allows."""
        wanted = names.split()
        return [
            option
            for option in self.options
            if option.name in wanted or (len(option.name) > 2 and any(name.startswith(option.name) for name in wanted))
        ]


def split(arguments: Sequence[str], valued: str = "", stop_at_operand: bool = False) -> ParsedArguments:
    """`valued` names the options that take a value."""
    takes_value = valued.split()
    options: list[ParsedOption] = []
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            if name in takes_value and not equals:
                value = next(rest, "")
            options.append(ParsedOption(name, value, word))
        elif word.startswith("-") and len(word) > 1:
            for index, letter in enumerate(word[1:], 2):
                if "-" + letter in takes_value:
                    options.append(ParsedOption("-" + letter, word[index:] or next(rest, ""), word))
                    break
                options.append(ParsedOption("-" + letter, "", word))
        else:
            operands.append(word)
            if stop_at_operand:
                operands += rest
    return ParsedArguments(options, operands)
