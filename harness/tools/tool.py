"""What a tool is, and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import msgspec

from harness.errors import HarnessError
from harness.records.items import Span
from harness.records.messages import Json, ToolSpec
from harness.tools.bench import Call

Arguments = TypeVar("Arguments", bound=msgspec.Struct)


@dataclass
class Result:
    """With a `span` it is code, and goes to L2. Anything else is output: it goes to L3, trimmed if it is long."""

    text: str
    summary: str = ""
    status: Literal["ok", "failed", "refused", "interrupted", "unknown"] = "ok"
    subject: str = ""  # when it is known better than before the call
    span: Span | None = None
    diff: str = ""
    base: str = ""  # the version of the file that was changed
    changed: dict[str, tuple[int, int]] = field(default_factory=dict)
    trimming: Literal["log", "text", "none"] = "text"
    failure: bool = False
    footer: str = ""  # follows the text, and is never trimmed
    written: list[Span] = field(default_factory=list)  # code that a command changed
    ran_tests: bool = False
    ends_task: bool = False


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    """Every word of a schema is paid for at every step, so they say only what a name cannot."""

    name: str
    description: str
    arguments: type[Arguments]
    properties: dict[str, str | Json]  # name -> type, or a whole schema
    subject: Callable[[Arguments], str]
    run: Callable[[Call, Arguments], Awaitable[Result]]

    @cached_property
    def spec(self) -> ToolSpec:
        properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in self.properties.items()}
        schema: Json = {"type": "object", "properties": properties}
        if required := [field.name for field in msgspec.structs.fields(self.arguments) if field.required]:
            schema["required"] = required
        return ToolSpec(self.name, self.description, schema)

    def parse(self, text: str) -> Arguments:
        try:
            given: dict[str, Any] = {
                name: value for name, value in msgspec.json.decode(text).items() if value is not None
            }
            return msgspec.convert(given, self.arguments, strict=False)
        except msgspec.DecodeError as error:
            raise HarnessError(f"Bad arguments for {self.name}({', '.join(self.properties)}): {error}") from None
