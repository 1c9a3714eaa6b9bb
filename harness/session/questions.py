"""Asks the user one question at a time."""

import asyncio
import itertools
from collections.abc import Callable

from harness.session.protocol import Answer, Choice, Question, Settled, Signal, Syntax

YES = Choice("yes", "Yes", "y")
NO = Choice("no", "No", "n")


class Questions:
    def __init__(self, signal: Callable[[Signal], None], redact: Callable[[str], str], unattended: bool) -> None:
        self.unattended = unattended  # then every question gets its last choice, which is the safe one
        self._signal = signal
        self._redact = redact
        self._ids = itertools.count(1)
        self._one_at_a_time = asyncio.Lock()
        self._open: tuple[Question, asyncio.Future[Answer]] | None = None

    async def ask(
        self, title: str, body: str, choices: tuple[Choice, ...], syntax: Syntax = "text", call_id: str = ""
    ) -> Answer:
        async with self._one_at_a_time:
            question = Question(next(self._ids), self._redact(title), self._redact(body), syntax, choices, call_id)
            answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
            self._open = question, answer
            self._signal(question)
            try:
                if self.unattended:
                    return Answer(question.id, choices[-1].id)
                return await answer
            finally:
                self._open = None
                self._signal(Settled(question.id))

    async def confirm(self, title: str, body: str, syntax: Syntax = "text") -> bool:
        answer = await self.ask(title, body, (YES, NO), syntax)
        return answer.choice == YES.id

    def answer(self, answer: Answer) -> None:
        if self._open is None:
            return
        question, waiting = self._open
        is_offered = any(choice.id == answer.choice for choice in question.choices)
        if answer.question == question.id and is_offered and not waiting.done():
            waiting.set_result(answer)
