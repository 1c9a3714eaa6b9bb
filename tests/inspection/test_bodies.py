import json

from hypothesis import given
from hypothesis import strategies as st

from harness.inspection.bodies import RequestBody


def body(*contents, **settings):
    return RequestBody(json.dumps({"messages": [{"role": "user", "content": each} for each in contents], **settings}))


def test_a_moving_cache_mark_is_no_change():
    before = body([{"type": "text", "text": "one", "cache_control": {"type": "ephemeral"}}])
    assert list(body("one", "two").diff(before)) == [" ── user", " one", "+── user", "+two"]


def test_settings_and_images_are_compared_briefly():
    first, second = ([{"image_url": {"url": "data:" + "A" * 9000 + end}}] for end in "AB")
    lines = list(body(second, model="b").diff(body(first, model="a")))
    assert [line[0] for line in lines] == ["-", "+", " ", "-", "+"]
    assert max(map(len, lines)) < 100


@given(*[st.lists(st.sampled_from("abcdef"), max_size=30)] * 2)
def test_the_diff_leads_from_one_request_to_the_next(old, new):
    before, after = body(*old), body(*new)
    rest, rebuilt = iter(before.lines), []
    for line in after.diff(before):
        if line[0] == "@":
            rebuilt += [next(rest) for _ in range(int(line.split()[1]))]
        elif line[0] != "+":
            assert next(rest) == line[1:]
        if line[0] in " +":
            rebuilt.append(line[1:])
    assert (rebuilt, list(rest)) == (after.lines, [])
