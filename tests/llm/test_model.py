import asyncio
import json
import subprocess
import sys

import httpx
import pytest

from harness.llm.errors import ModelError
from harness.llm.model import Model
from harness.records.messages import Message, Request
from tests.llm.talk import ROUTES, Heard, Talk
from tests.support.providers import Provider, call, say, think

STEP = think("Where is it?") + say("Looking.") + call("read", path="é.py") + call("bash", command="ls")


@pytest.mark.parametrize("kind", ROUTES)
async def test_a_conversation_streams_and_is_recorded_byte_for_byte(kind, connect):
    with Provider(kind, [STEP.slow(0, piece=3), STEP, say("Done.")]) as provider:
        talk = Talk(connect(provider, window=50_000))
        reply = await talk.step()
        assert "".join(talk.heard.texts) == reply.text == "Looking."
        assert "".join(talk.heard.thoughts) == reply.reasoning.text == "Where is it?"
        assert len(talk.heard.texts) == 3
        assert [(c.name, json.loads(c.arguments), c.fault) for c in reply.calls] == [
            ("read", {"path": "é.py"}, ""),
            ("bash", {"command": "ls"}, ""),
        ]
        assert reply.usage.input == provider.requests[0].tokens and reply.usage.output > 0
        await talk.step()
        last = await talk.step()
    assert (last.text, last.calls, last.finish) == ("Done.", (), "stop")
    assert last.usage.cached == (0 if kind == "ollama" else provider.requests[1].tokens)
    assert talk.heard.bodies == [request.raw for request in provider.requests]
    assert not provider.rejections


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
async def test_steps_share_a_connection(kind, connect, monkeypatch):
    monkeypatch.setattr("harness.llm.connection.DRAIN_SECONDS", 30)
    with Provider(kind, STEP) as provider:
        talk = Talk(connect(provider, window=50_000))
        for _ in range(3):
            await talk.step()
    assert provider.accepted == 1


@pytest.mark.parametrize("kind", ROUTES)
async def test_cancelling_hangs_up(kind, connect):
    with Provider(kind, [say("A long answer.").broken("stall"), say("Next.")]) as provider:
        talk, started = Talk(connect(provider)), asyncio.Event()
        talk.heard.text = lambda _: started.set()
        task = asyncio.create_task(talk.step())
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert await asyncio.to_thread(provider.hung_up.wait, 10)
        assert (await talk.step()).text == "Next."


async def test_calls_at_the_same_time_keep_their_own_bytes(connect):
    with Provider("openai", lambda request: say(request.last.text).slow(0.002)) as provider:
        model = connect(provider)
        talks = [Talk(model, f"prompt number {number}") for number in range(4)]
        replies = await asyncio.gather(*(talk.step() for talk in talks))
    for number, (talk, reply) in enumerate(zip(talks, replies, strict=True)):
        [body] = talk.heard.bodies
        assert reply.text == json.loads(body)["messages"][-1]["content"] == f"prompt number {number}"


async def test_a_fault_in_the_listener_is_not_taken_for_the_providers(connect):
    with Provider("openai", say("Hi")) as provider:
        talk = Talk(connect(provider))
        talk.heard.text = lambda _: 1 / 0
        with pytest.raises(ZeroDivisionError):
            await talk.step()
    assert len(provider.requests) == 1


async def test_cost_counts_cache_reads_and_writes(connect):
    with Provider("anthropic", say("Hi")) as provider:
        talk = Talk(connect(provider))
        await talk.step()
        usage, info = (await talk.step()).usage, await talk.model.info()
    assert usage.cached and usage.cached + usage.written == usage.input
    billed = usage.cached * info.cache_read + usage.written * info.cache_write
    assert usage.cost == pytest.approx(billed * info.input_price + usage.output * info.output_price)


async def test_a_long_prompt_costs_the_higher_price(connect):
    with Provider("anthropic", say("Hi")) as provider:
        talk = Talk(connect(provider, "anthropic/claude-haiku-5-5"), "word " * 90_000)
        usage, info = (await talk.step(reused=False)).usage, await talk.model.info()
    assert usage.input > 100_000
    assert usage.cost == pytest.approx(5 * (usage.input * info.input_price + usage.output * info.output_price))


async def test_an_unknown_model_has_no_price_and_a_cautious_window(connect):
    with Provider("openai", say("Hi")) as provider:
        model = connect(provider, "Acme/Coder-7B")
        info = await model.info()
        assert (await Talk(model).step()).usage.cost is None
    assert (info.window, info.input_price, info.cache_seconds) == (32_768, None, None)
    assert (info.cache_read, info.cache_write) == (0.1, 1.25)
    assert "--context-window" in (await model.warnings())[0]
    assert provider.requests[0].body["model"] == "Acme/Coder-7B"
    assert "max_tokens" not in provider.requests[0].body


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-5-5", "claude-sonnet-5-5", "claude-sonnet-latest"])
async def test_the_table_describes_a_hosted_model(name):
    info = await Model(name).info()
    assert (info.window, info.cache_read, info.cache_write, info.cache_seconds) == (1_000_000, 0.05, 1.25, 300)
    assert (await Model(name, window=16_000).info()).window == 16_000


@pytest.mark.parametrize("kind", ["ollama", "llamacpp", "lmstudio"])
async def test_a_local_server_names_its_own_window(kind, connect):
    with Provider(kind, window=12_288) as provider:
        info = await connect(provider).info()
    assert (info.window, info.cache_seconds) == (12_288, None)


async def test_ollama_is_given_the_window_and_may_not_truncate(connect):
    with Provider("ollama", say("Hi")) as provider:
        await Talk(connect(provider), "word " * 8000).step()
    body = provider.requests[0].body
    assert (body["options"]["num_ctx"], body["truncate"]) == (32_768, False)


async def test_the_output_limit_fits_beside_the_prompt(connect):
    with Provider("anthropic", say("Hi")) as provider:
        talk = Talk(connect(provider, "anthropic/claude-haiku-4-5"), "word " * 130_000)
        await talk.step()
        await talk.step()
    first, second = provider.requests
    assert first.body["max_tokens"] < second.body["max_tokens"], "it learns the real count from the first reply"
    assert second.tokens + second.body["max_tokens"] <= 200_000


@pytest.mark.parametrize("kind", ROUTES)
async def test_effort_reaches_models_that_reason(kind, connect):
    with Provider(kind, say("Hi")) as provider:
        talk = Talk(connect(provider, effort="high", window=50_000))
        await talk.step()
    assert b'"high"' in provider.requests[0].raw or provider.requests[0].body["think"]
    assert not await talk.model.warnings()


async def test_effort_that_is_not_sent_is_reported(connect):
    with Provider("openai", say("Hi")) as provider:
        talk = Talk(connect(provider, "openai/gpt-4o", effort="high"))
        await talk.step()
    assert "reasoning_effort" not in provider.requests[0].body
    assert "reasoning_effort is not sent" in (await talk.model.warnings())[0]


@pytest.mark.parametrize(
    ("kind", "name", "key", "field"),
    [
        ("responses", "gpt-6.2-sol", "OPENAI_API_KEY", b"prompt_cache_breakpoint"),
        ("openai", "gpt-4o", "OPENAI_API_KEY", b"prompt_cache_key"),
        ("anthropic", "claude-sonnet-latest", "ANTHROPIC_API_KEY", b"cache_control"),
        ("gemini", "gemini/gemini-4-hydrogen", "GEMINI_API_KEY", b"thoughtSignature"),
    ],
)
async def test_a_hosted_model_needs_only_its_name_and_key(kind, name, key, field, monkeypatch):
    send, hosts = httpx.AsyncHTTPTransport.handle_async_request, set()

    async def divert(_, request):
        hosts.add(request.url.host)
        request.url = httpx.URL(provider.api_base).copy_with(raw_path=request.url.raw_path)
        return await send(loopback, request)

    monkeypatch.setenv(key, "a-key")
    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", divert)
    async with httpx.AsyncHTTPTransport() as loopback:
        with Provider(kind, STEP) as provider:
            talk = Talk(Model(name, cache_key="session", retries=0))
            await talk.step()
            assert (await talk.step()).usage.cost > 0
            await talk.model.close()
    assert hosts <= {"api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"}
    assert talk.heard.bodies == [request.raw for request in provider.requests]
    assert field in talk.heard.bodies[1]


async def test_the_key_is_sent_and_never_recorded(connect, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "the-real-key\r\n")
    with Provider("gemini", say("Hi")) as provider:
        talk = Talk(connect(provider))
        await talk.step()
    assert "the-real-key" in provider.requests[0].headers.values()
    assert b"the-real-key" not in talk.heard.bodies[0]


@pytest.mark.parametrize(
    ("name", "api_base", "fix"),
    [
        ("claude-sonnet-5-5", None, "Set ANTHROPIC_API_KEY"),
        ("antropic/claude", None, "no known provider"),
        ("sonet", None, "provider/model"),
        ("openai/x", "localhost:8080", "not a URL"),
        ("openai/x", "http://[bad", "not a URL"),
    ],
)
async def test_a_mistake_in_the_settings_names_its_fix(name, api_base, fix):
    model, heard = Model(name, api_base), Heard()
    assert (await model.info()).window
    with pytest.raises(ModelError, match=fix):
        await model.stream(Request((Message("user", "Hi"),)), heard)
    await model.close()
    assert not heard.bodies


def run_python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_litellm_loads_only_on_demand_and_does_not_delay_exit():
    run_python("""
import asyncio, importlib, pkgutil, sys, time
import harness.llm
for module in pkgutil.iter_modules(harness.llm.__path__):
    importlib.import_module(f"harness.llm.{module.name}")
assert asyncio.run(harness.llm.model.Model("openai/gpt-6.2-sol").info()).input_price
assert harness.llm.tokens.count("two words") == 2
assert "litellm" not in sys.modules
harness.llm.loading.warm()
time.sleep(0.2)
""")


def test_a_process_talks_to_its_server_alone_and_exits_in_silence():
    code = """
import asyncio, sys
from harness.llm.model import Model
from tests.llm.talk import ROUTES, Talk
from tests.support.providers import Provider, fail, say, think

def guard(event, arguments):
    if event == "socket.connect" and arguments[1] != provider.server.server_address:
        print("connected to", arguments[1])
        raise OSError

async def main():
    model = Model(provider.model, provider.api_base)
    await Talk(model).step()
    await model.close()

sys.addaudithook(guard)
for kind in ROUTES:
    with Provider(kind, [fail(529, retry_after=0), think("Hm.") + say("Hi")]) as provider:
        asyncio.run(main())
"""
    assert run_python(code) == ""
