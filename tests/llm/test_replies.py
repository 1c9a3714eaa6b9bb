import json

import pytest

from tests.llm.talk import ROUTES, Talk
from tests.support.providers import Provider, call, raw_call, say


@pytest.mark.parametrize("kind", ["openai", "responses", "anthropic"])
async def test_arguments_that_are_not_an_object_are_never_repaired(kind, connect):
    wrong = ['{"command": "rm -rf build', "ls -l", "[1]", '{"a": 1}{"a": 2}', '{"a": NaN}']
    answer = sum((raw_call("bash", arguments) for arguments in wrong), start=say("")) + raw_call("read", "")
    with Provider(kind, [answer, say("Sorry.")]) as provider:
        talk = Talk(connect(provider))
        calls = (await talk.step()).calls
        await talk.step()
    assert [(c.arguments, bool(c.fault)) for c in calls] == [("{}", True)] * 5 + [("{}", False)]


@pytest.mark.parametrize("kind", [kind for kind in ROUTES if kind != "ollama"])  # it sends whole calls only
async def test_no_call_of_a_cut_reply_runs(kind, connect):
    with Provider(kind, [call("bash", command="rm -rf build").cut(), say("Again.")]) as provider:
        talk = Talk(connect(provider))
        reply = await talk.step()
        await talk.step()
    assert reply.finish == "length" and "output limit" in reply.calls[0].fault


@pytest.mark.parametrize("kind", ["openai", "responses", "anthropic", "gemini"])
async def test_a_refusal_is_named(kind, connect):
    with Provider(kind, say("I").refused()) as provider:
        assert (await Talk(connect(provider)).step()).finish == "refused"


async def test_ids_and_names_are_made_valid(connect):
    answer = raw_call("bash", "{}", "same") + raw_call("no such.tool", "{}", "same") + raw_call("read", "{}", "")
    with Provider("openai", answer) as provider:
        talk = Talk(connect(provider))
        first = await talk.step()
        del talk.messages[2:]
        calls = first.calls + (await talk.step()).calls + (await talk.step()).calls
    assert len({c.id for c in calls if c.id}) == 9
    assert [c.name for c in first.calls] == ["bash", "no_such_tool", "read"]


@pytest.mark.parametrize("kind", [kind for kind in ROUTES if kind != "gemini"])  # its protocol has no halves
async def test_surrogates_are_joined_or_replaced(kind, connect):
    answer = say("a\ud83d\ude00b\ud83d").slow(0, piece=2) + call("bash", command="x\ud83d 😀")
    with Provider(kind, [answer.slow(0, piece=2), say("Hi")]) as provider:
        talk = Talk(connect(provider))
        reply = await talk.step()
        await talk.step()
    assert reply.text == "a😀b\ufffd" and talk.heard.texts[:2] == ["a", "😀b"]
    assert json.loads(reply.calls[0].arguments) == {"command": "x\ufffd 😀"}


async def test_a_token_may_repeat(connect):
    with Provider("openai", say("0, 0" * 300).slow(0, piece=4)) as provider:
        assert (await Talk(connect(provider)).step()).text == "0, 0" * 300
