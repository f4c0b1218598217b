"""Regular expressions beside RE2 itself, on generated patterns; and their errors, their cost and the limits."""

import contextlib
import itertools
import random
from functools import cache

import pytest

import cinbox

SOURCE = r"""
import "regex.cin"

function describe(string pattern, string text) -> string {
    if (regex_error(pattern)) return "bad"
    string found = f"{regex_match(pattern, text)} {regex_full_match(pattern, text)}"
    for (var match : regex_search_all(pattern, text)) {
        found += ";"
        for (int i = 0; i < match.groups.length; i++) found += f" {match.group_start(i)},{match.group_end(i)}"
    }
    return found
}

int taken, noise

// Spends steps first.
function describe_after(int turns, string pattern, string text) -> string {
    for (taken = 0; taken < turns; taken++) noise = noise * 31 + rand()
    return describe(pattern, text)
}

function turns_taken() -> int { return taken }
function error_in(string pattern) -> string { return regex_error(pattern) }
function count(string pattern, string text) -> int { return regex_find_all(pattern, text).length }
function group_length(string pattern, string text) -> int { return regex_groups(pattern, text)[1].length }
function replace(string pattern, string text, string by) -> string { return regex_replace(pattern, text, by) }
"""
CHARACTERS = "aaabbbcAB1 _\n.éÉkK\u212aσς中😀"
ATOMS = [
    *"aaaabbbcAk é中",
    *r"""
        . . \d \D \w \W \s \S \. \n \x61 \x{e9} \141 \Qa.\E \pL \PL \p{Lu} \p{^Ll} \p{Greek} \p{Han} σ
        [ab] [^a] [a-c1] [^\n] [\w.] [^\W_] []a] [a-] [[:alpha:]] [[:^lower:]] [à-ü] [^é中] [\PL\d]
    """.split(),
]
ASSERTIONS = ["^", "$", r"\A", r"\z", r"\b", r"\B"]
OPENINGS = ["(", "(", "(", "(?:", "(?:", "(?i:", "(?s:", "(?m:", "(?U:", "(?-i:"]
REPETITIONS = ["*", "*", "+", "+", "?", "?", "{2}", "{0,2}", "{1,3}", "{2,}", "{0}"]
SYNTAX = [*"()[]{}|*+?^$-:,.\\<>=!abdipsxzPQE012é", "(?", "(?P<", "[:", ":]", "alpha", r"\p", r"\x", "{1", "L"]


@cache
def program():
    return cinbox.compile(SOURCE)


@pytest.fixture
def vm():
    with cinbox.VM(program(), timeout=60) as made:
        yield made


def random_pattern(rng, depth=0):
    branches = []
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        branches.append("".join(random_item(rng, depth) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3, 3, 4]))))
    flags = rng.choice(["(?i)", "(?m)", "(?s)", "(?U)"]) if rng.random() < 0.15 else ""
    return flags + "|".join(branches)


def random_item(rng, depth):
    if rng.random() < 0.1:
        return rng.choice(ASSERTIONS)
    is_group = depth < 2 and rng.random() < 0.3
    atom = f"{rng.choice(OPENINGS)}{random_pattern(rng, depth + 1)})" if is_group else rng.choice(ATOMS)
    if rng.random() < 0.4:
        return atom + rng.choice(REPETITIONS) + rng.choice(["", "", "?"])
    return atom


def random_text(rng, pattern, longest):
    """RE2 finds `\\B` between the bytes of one character, so that is tried on ASCII."""
    characters = [each for each in CHARACTERS if each.isascii() or r"\B" not in pattern]
    return "".join(rng.choices(characters, k=rng.randint(0, longest)))


def described_by_re2(pattern, text):
    re2 = pytest.importorskip("re2")
    options = re2.Options()
    options.log_errors = False
    try:
        regex = re2.compile(pattern.encode(), options)
    except re2.error:
        return "bad"
    data = text.encode()
    found = f"{bool(regex.search(data))} {bool(regex.fullmatch(data))}".lower()
    at, last_end = 0, -1
    while at <= len(data) and (match := regex.search(data, at)):
        if match.end() != last_end:
            found += ";" + "".join(f" {match.start(i)},{match.end(i)}" for i in range(regex.groups + 1))
        at = last_end = match.end()
        if match.start() == match.end():
            at += len(data[at:].decode()[:1].encode()) or 1
    return found


def compare_with_re2(vm, seed, patterns, longest=12):
    rng = random.Random(seed)
    for _ in range(patterns):
        pattern = random_pattern(rng)
        for _ in range(3):
            text = random_text(rng, pattern, longest)
            assert vm.call("describe", pattern, text) == described_by_re2(pattern, text), (pattern, text)


def test_matches_and_groups_are_those_of_re2(vm):
    compare_with_re2(vm, seed=1, patterns=1000)


@pytest.mark.parametrize("gc", ["mark-sweep", "refcount", "arena"])
def test_every_collector(gc):
    with cinbox.VM(program(), gc=gc, collect_always=gc != "arena", timeout=60) as vm:
        compare_with_re2(vm, seed=2, patterns=20)


def test_the_same_patterns_are_valid_as_in_re2(vm):
    rng = random.Random(3)
    for _ in range(4000):
        pattern = "".join(rng.choices(SYNTAX, k=rng.randint(1, 6)))
        text = "".join(rng.choices("ab{}1,:-]", k=6))
        assert vm.call("describe", pattern, text) == described_by_re2(pattern, text), (pattern, text)


@pytest.mark.parametrize(
    "pattern", [r"^(?:(a)|(b)|(é))*(a[abé]{12})(.*?)\b$", r"([ab]*?)(a.{11}b)((?:é|a+)*)", r"(?:(a+)(b*)|(é))+"]
)
def test_long_matches_in_a_small_memory(pattern):
    """The DFA's store fills many times, and the groups are too far apart for the backtracker."""
    text = "".join(random.Random(4).choices("aabbé", k=5000)) + "a" * 13
    with cinbox.VM(program(), mem_size=1 << 20, timeout=60) as vm:
        assert vm.call("describe", pattern, text) == described_by_re2(pattern, text)


@pytest.mark.parametrize(
    ("pattern", "position", "cause"),
    [
        ("a(b", 1, "this ( is never closed"),
        ("a)", 1, "this ) closes nothing"),
        ("x[a", 1, "this [ is never closed"),
        ("[z-a]", 1, "the range z-a runs backwards"),
        (r"[a-\d]", 3, r"a range cannot end in the class \d"),
        ("a|*", 2, "* has nothing to repeat"),
        ("a**", 1, "** repeats a repetition"),
        ("a++", 1, "possessive repetition"),
        ("a{3,2}", 1, "the counts in {3,2} run backwards"),
        ("a{1001}", 1, "the limit is 1000"),
        (r"(a)\1", 3, r"backreferences such as \1"),
        ("(?P<n>a)(?P=n)", 8, "backreferences"),
        ("a(?!b)", 1, "lookaheads"),
        ("(?<=a)b", 0, "lookbehinds"),
        ("(?>a)", 0, "atomic groups"),
        ("(?x)a", 2, "no such flag"),
        ("(?P<a>.)(?<a>.)", 11, "two groups have the name a"),
        (r"\p{Klingon}", 0, r"no Unicode class \p{Klingon}"),
        ("[[:vowel:]]", 1, "no class [:vowel:]"),
        (r"a\Z", 1, r"the end of the text is \z"),
        ("a\\", 1, "ends in a backslash"),
        (r"\x{110000}", 0, "hexadecimal"),
        ("((a{100}){100}){100}", 0, "100000 instructions"),
        pytest.param("(" * 1001, 1000, "1000 levels", id="deep"),
        pytest.param("a" * 100_001, 100_000, "100000 bytes", id="long"),
    ],
)
def test_a_bad_pattern_names_its_cause_and_position(vm, pattern, position, cause):
    message = vm.call("error_in", pattern)
    assert f"at position {position}: " in message and cause in message
    with pytest.raises(cinbox.RunError) as raised:
        vm.call("count", pattern, "")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("replacement", "cause"),
    [("$2", "no group $2"), ("${x}", "no group ${x}"), ("${1", "a } must follow"), (r"\n", "write two")],
)
def test_a_bad_replacement_is_an_error_even_without_a_match(vm, replacement, cause):
    with pytest.raises(cinbox.RunError, match="Bad replacement") as raised:
        vm.call("replace", "(a)", "", replacement)
    assert cause in str(raised.value)


def test_patterns_at_the_limits(vm):
    assert vm.call("group_length", "(" * 1000 + "a" + ")" * 1000, "a") == 1
    assert vm.call("group_length", "(a?)" * 3000, "a" * 3000) == 1
    assert vm.call("count", "".join(f"[^{chr(0x4E00 + 2 * i)}]" for i in range(1100)), "a" * 1100) == 1
    assert "ranges of characters" in vm.call("error_in", "[" + r"\pL" * 30_000 + "]")


@pytest.mark.parametrize(
    ("function", "pattern", "piece"),
    [
        ("count", "(a+)+b", "a"),
        ("count", "(a|aa)*[bc]", "a"),
        ("count", r"\s+$", " "),
        ("count", r"\w+", "ab "),
        ("count", r"\w+@\w+", "a@b "),
        ("count", "", "é"),
        ("count", "a" * 40 + "b", "a"),
        ("group_length", "((?:a*)*a*a*)(?:b|$)", "a"),
        ("group_length", "(?:(?:a|aa)*b|(a*))", "a"),
    ],
)
def test_steps_grow_in_proportion_to_the_text(vm, function, pattern, piece):
    def steps(count):
        vm.call(function, pattern, piece * count + "!"[: function == "count"])
        return vm.instructions

    steps(100)
    assert steps(16_000) < 6 * steps(4000)


def test_a_pattern_is_compiled_once(vm):
    def steps(patterns):
        total = 0
        for pattern in patterns:
            vm.call("count", pattern, "item 12")
            total += vm.instructions
        return total

    patterns = [rf"item (\d+)-{i}" for i in range(600)]
    assert steps(patterns) > 10 * steps(patterns)


def test_the_cache_of_patterns_is_bounded():
    with cinbox.VM(program(), mem_size=1 << 20, timeout=60) as vm:
        assert all(vm.call("count", rf"\w{{20}}|x{i}\b", f"x{i}") == 1 for i in range(2000))


def test_a_timeout_stops_a_long_search():
    text = "".join(random.Random(5).choices("ab", k=100_000)) * 50
    with cinbox.VM(program(), timeout=0.05) as vm, pytest.raises(cinbox.LimitError):
        vm.call("count", "a[ab]{900}[cd]", text)


def test_a_limit_may_strike_anywhere():
    """Each VM is stopped a little earlier in its first search than the last was, and must then search rightly."""
    pattern, text = r"(a|b)*a(.{3})\b", "".join(random.Random(6).choices("aabb é", k=40))
    expected = described_by_re2(pattern, text)
    with cinbox.VM(program(), timeout=60) as vm:
        vm.call("describe", pattern, text)
        steps = vm.instructions + 1000
    for turns in itertools.count(step=9):
        with cinbox.VM(program(), max_instructions=steps) as vm:
            with contextlib.suppress(cinbox.LimitError):
                vm.call("describe_after", turns, pattern, text)
            if vm.call("turns_taken") < turns:
                break
            assert vm.call("describe", pattern, text) == expected, turns
    assert turns > 1000
