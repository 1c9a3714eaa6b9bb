import pytest

from harness.workspace.files.stand_ins import find_stand_in

HEAD = "def first():\n    return 1\n\n"
BODY = "def second(rows):\n    total = sum(rows)\n\n    check(total)\n    return total\n"
TAIL = "\ndef last():\n    return 3\n"

STAND_INS = [
    "… rest unchanged …",
    "# ... rest unchanged ...",
    "// ... existing code ...",
    "/* ...existing code... */",
    "{/* ... other components ... */}",
    "<!-- rest of the page unchanged -->",
    "-- remaining lines omitted for brevity",
    "; the rest of the file stays the same",
    "REM rest of script",
    "% (unchanged)",
    "' Keep existing code",
    "(* same as before *)",
    "[rest of the file]",
    "# Other methods remain unchanged",
    "// TODO: rest of the implementation",
    "# Your existing code here",
    "// validation logic unchanged",
    "# ... (previous helpers, no changes)",
    "# ... all 12 parsers as they were ...",
    '"...": "rest unchanged",',
    '"""... rest of the module ..."""',
    "# rest of the code...",
    "# other functions...",
    "// ...",
    "...",
    "# <snip>",
    "// 其余代码保持不变",
    "# ... reste du fichier ...",
    "def second(rows):  # ... unchanged",
    "function second(rows) { /* unchanged */ }",
    "function second(rows) { ... }",
]


@pytest.mark.parametrize("line", STAND_INS)
def test_a_stand_in_for_real_code_is_found(line):
    assert find_stand_in(HEAD + BODY + TAIL, f"{HEAD}{line}\n{TAIL}") == line
    assert find_stand_in(HEAD + BODY, f"{HEAD.replace('1', '2')}{line}\n") == line


@pytest.mark.parametrize("line", STAND_INS)
def test_the_same_line_passes_where_it_replaces_nothing(line):
    assert not find_stand_in("", f"{line}\n")
    assert not find_stand_in(HEAD + TAIL, f"{HEAD}{line}\n{TAIL}")
    assert not find_stand_in(HEAD + BODY, f"{HEAD}{line}\n{BODY.replace('sum', 'max')}")
    assert not find_stand_in(f"{HEAD}{line}\n{BODY}", f"{HEAD}{line}\n")
    assert not find_stand_in(f"{HEAD}# an old remark\n{BODY}", f"{HEAD}{line}\n{BODY}")


@pytest.mark.parametrize(
    "line",
    [
        "# other values are returned unchanged",
        "# The rest is handled by the caller",
        "# Other settings",
        "# ...and then we try again with a longer timeout",
        "# Loading...",
        "...rest,",
        "...existing.code,",
        "UNCHANGED,",
        "return { ...existing, rest }",
        "const [first, ...rest] = lines",
        "rest = existing",
        'print("... rest unchanged ...")',
        'hint = "a  # ... rest unchanged ..."',
        "def second(rows) -> tuple[int, ...]: ...",
        "def second(rows):\n    ...",
        "# second() is gone: use total()",
    ],
)
def test_real_code_and_comments_may_replace_code(line):
    assert not find_stand_in(HEAD + BODY + TAIL, f"{HEAD}{line}\n{TAIL}", ".py")


def test_much_new_code_does_not_hide_a_stand_in():
    new_code = "".join(f"value_{number} = {number}\n" for number in range(30))
    assert find_stand_in(HEAD + BODY, f"{HEAD}{new_code}# ... rest unchanged ...\n")
