"""A conversation held as the engine holds it."""

import msgspec

from harness.records.messages import Message, Request, ToolSpec

ROUTES = ["openai", "responses", "anthropic", "gemini", "ollama", "deepseek"]
TOOLS = (
    ToolSpec("bash", "Runs a command.", {"type": "object", "properties": {"command": {"type": "string"}}}),
    ToolSpec("read", "Reads a file.", {"type": "object", "properties": {"path": {"type": "string"}}}),
)


class Heard:
    def __init__(self):
        self.texts, self.thoughts, self.bodies, self.retries = [], [], [], []
        self.text, self.reasoning, self.sent = self.texts.append, self.thoughts.append, self.bodies.append

    def retrying(self, reason, seconds):
        self.retries.append((reason, seconds))


class Talk:
    def __init__(self, model, prompt="Fix the login."):
        self.model = model
        self.heard = Heard()
        self.messages = [Message("system", "You are a coding agent."), Message("user", prompt)]

    async def step(self, reused=True):
        """Sends the history, then appends the reply and a result for each call, or else a user's message."""
        stored = msgspec.json.encode(Request(tuple(self.messages), TOOLS, reused))  # as after a restart
        reply = await self.model.stream(msgspec.json.decode(stored, type=Request), self.heard)
        self.messages.append(Message("assistant", reply.text, reply.calls, reasoning=reply.reasoning))
        results = [Message("tool", call.fault or f"Result of {call.name}.", call_id=call.id) for call in reply.calls]
        self.messages += results or [Message("user", "Go on.")]
        return reply
