"""Drives the app as a user would, and reads its screen as text."""

import asyncio
import contextlib

from textual import events

from harness.config import Settings
from harness.session.protocol import Submit
from harness.tui.app import HarnessApp


def screen_lines(app):
    """Textual has no public way to read a screen as text."""
    return [strip.text for strip in app.screen._compositor.render_strips()]


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.main = app, pilot, app.main

    @property
    def lines(self):
        return [line.rstrip() for line in screen_lines(self.app)]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def draft(self):
        return self.main.prompt.text

    @property
    def submitted(self):
        return [operation.text for operation in self.app.engine.operations if isinstance(operation, Submit)]

    async def until(self, condition):
        for _ in range(2000):
            if condition():
                return
            await asyncio.sleep(0.02)
        raise AssertionError(f"it never happened; the screen shows\n{self.text}")

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def loses(self, text):
        await self.until(lambda: text not in self.text)

    async def press(self, *keys):
        """In one burst, as over a slow link."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await self.pilot.pause(0.01)

    async def send(self, text):
        await self.press(*text, "enter")

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause(0.01)

    def where(self, text):
        return next((line.index(text), y) for y, line in enumerate(self.lines) if text in line)

    async def click(self, text, times=1):
        await self.sees(text)
        await self.pilot.click(offset=self.where(text), times=times)


@contextlib.asynccontextmanager
async def driving(engine, size=(120, 40), settings=None):
    app = HarnessApp(settings or Settings(), lambda: engine)
    async with app.run_test(size=size) as pilot:
        driver = Driver(app, pilot)
        await driver.until(lambda: app.status)
        await pilot.pause(0.06)
        yield driver
