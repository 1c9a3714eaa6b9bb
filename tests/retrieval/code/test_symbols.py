import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.retrieval.code.documents import CHUNK_LINES, spans_of
from harness.retrieval.code.symbols import call_lines, outline
from harness.retrieval.code.syntax import new_errors

# Each source defines the listed names, and calls `helper` on the line that holds "helper".
SOURCES = {
    "a.py": ("LIMIT = 3\nclass A:\n  @cached\n  async def f(self):\n    return helper(1)\n", "LIMIT A A.f"),
    "a.js": (
        "const x = require('x')\nfunction A() {}\nA.prototype.f = function () {\n  helper(1)\n}\n"
        "export const g = () => {\n  const local = 1\n}\nclass B {\n  h() {}\n}\n",
        "A A.f g B B.h",
    ),
    "a.ts": (
        "interface I {\n  f(): void\n}\ntype T = string\nenum E { X }\nfunction g<U>(u: U) {\n  helper<U>(u)\n}\n",
        "I I.f T E g",
    ),
    "a.tsx": ("export default function Page() {\n  return <div>{helper(1)}</div>\n}\n", "Page"),
    "a.go": ("package p\nconst Max = 1\ntype A struct{}\nfunc (a *A) F() {\n\ta.helper(1)\n}\n", "Max A A.F"),
    "a.rs": ("struct A;\nimpl<T> Tr for A<T> {\n  fn f(&self) {\n    m::helper(1);\n  }\n}\n", "A A A.f"),
    "A.java": ("class A {\n  @Override\n  void f() {\n    helper(1);\n  }\n  enum E { X }\n}\n", "A A.f A.E"),
    "a.c": ("#define MAX 1\nstruct s { int x; };\nint *f(struct s *p) {\n  return helper(1);\n}\n", "MAX s f"),
    "a.cpp": ("namespace n {\nclass A {\n  int g();\n};\nint& A::f() {\n  return helper(1);\n}\n}\n", "A A.g A.f"),
    "a.cs": ("namespace N {\nclass A {\n  int P { get; }\n  void F() {\n    b.helper(1);\n  }\n}\n}\n", "A A.P A.F"),
    "a.rb": ("module M\n  class A\n    def self.f?\n      helper 1\n    end\n  end\nend\n", "M M.A M.A.f?"),
    "a.php": ("<?php\nclass A {\n  function f() {\n    $this->helper(1);\n  }\n}\n", "A A.f"),
    "a.sh": ("f() {\n  helper 1\n}\n", "f"),
    "a.kt": ("class A {\n  fun f(): Int {\n    return helper(1)\n  }\n}\n", "A A.f"),
    "a.swift": ("struct A {\n  func f() -> Int {\n    return helper(1)\n  }\n}\n", "A A.f"),
}


@pytest.mark.parametrize("path", SOURCES)
def test_each_language_gives_definitions_calls_and_errors(path):
    text, names = SOURCES[path]
    assert [symbol.qualified for symbol in outline(path, text)] == names.split()
    assert call_lines(path, text, "helper") == [text[: text.index("helper")].count("\n") + 1]
    assert new_errors(path, "", text) == []
    assert new_errors(path, text, text + "\n) ] (\n")


def test_a_signature_is_one_line_without_the_body():
    (symbol,) = outline("a.py", "# é\r\ndef f(\r\n    a,  # why\r\n    b=1,\r\n) -> int:\r\n    return a\r\n")
    assert (symbol.first, symbol.last, symbol.signature) == (2, 6, "def f(a, b=1) -> int")


def test_comments_and_strings_hold_no_calls():
    assert call_lines("a.py", "def f():\n    pass\n# f()\nx = 'f()'\nf()\n", "f") == [5]


def test_other_files_have_no_symbols_or_errors():
    assert (outline("a.txt", "def f(): ("), new_errors("a.txt", "", "def f(): (")) == ([], [])


def test_deep_nesting_is_survived():
    assert outline("a.js", "f(\n" * 5000 + ")\n" * 5000 + "function g() {}\n")[-1].name == "g"


@given(st.sampled_from(sorted(SOURCES)), st.integers(0, 200), st.text(), st.integers(1, 30))
def test_chunks_never_overlap_or_lose_a_word(path, cut, noise, repeats):
    text = (SOURCES[path][0][:cut] + noise + SOURCES[path][0][cut:]) * repeats
    lines = text.split("\n")
    spans = spans_of(lines, outline(path, text))
    covered = [line for first, last, _ in spans for line in range(first, last + 1)]
    assert covered == sorted(set(covered))
    assert all(last - first < CHUNK_LINES for first, last, _ in spans)
    assert set(covered) >= {number for number, line in enumerate(lines, 1) if any(map(str.isalnum, line))}
