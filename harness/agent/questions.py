"""Asks the user one question at a time."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Literal

from harness.agent.protocol import Answer, Choice, Question, Settled, Signal

YES, NO = Choice("yes", "Yes", "y"), Choice("no", "No", "n")


class Questions:
    def __init__(self, signal: Callable[[Signal], None], clean: Callable[[str], str], unattended: bool) -> None:
        self._signal, self._clean, self.unattended = signal, clean, unattended
        self._ids = itertools.count(1)
        self._turn = asyncio.Lock()
        self._open: tuple[Question, asyncio.Future[Answer]] | None = None

    async def ask(
        self, title: str, body: str, choices: tuple[Choice, ...], syntax: Literal["text", "diff", "bash"] = "text"
    ) -> Answer:
        async with self._turn:
            question = Question(next(self._ids), self._clean(title), self._clean(body), syntax, choices)
            self._open = question, asyncio.get_running_loop().create_future()
            self._signal(question)
            try:
                return Answer(question.id, choices[-1].id) if self.unattended else await self._open[1]
            finally:
                self._open = None
                self._signal(Settled(question.id))

    async def confirm(self, title: str, body: str, syntax: Literal["text", "diff", "bash"] = "text") -> bool:
        return (await self.ask(title, body, (YES, NO), syntax)).choice == YES.id

    def answer(self, answer: Answer) -> None:
        if self._open:
            question, waiting = self._open
            is_offered = any(choice.id == answer.choice for choice in question.choices)
            if answer.question == question.id and is_offered and not waiting.done():
                waiting.set_result(answer)
