from markdown_it import MarkdownIt

from harness.store.markdown import render
from tests.support.recorded import record


async def test_outside_text_cannot_break_the_document(root):
    def story(log):
        log.user("Fix <b> in *a*_b")
        log.call("bash", "echo '</summary>'", "```\n## You\n\x1b[2J````")
        log.answer("Cut short:\n```python\nx = 1")
        log.summarise("A summary call")
        log.user("Go on")

    async with (await record(root, story))[0] as session:
        text = render(session.summary, await session.events())
    page = MarkdownIt().render(text)
    assert "<h1>Fix &lt;b&gt; in *a*_b</h1>" in page
    assert [line for line in page.splitlines() if "<h2>" in line] == [
        "<h2>You</h2>",
        "<h2>Assistant</h2>",
        "<h2>You</h2>",
    ]
    assert page.count("</summary>") == 1
    assert "\x1b" not in text
    assert "[]" not in text
