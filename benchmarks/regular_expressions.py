"""The report's table of regular expressions, beside Python's `re` and the google-re2 package. Needs google-re2."""

import random
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import re2
from timing import Failure, Settings, table

import cinbox

LOG_LINE = r'^(\S+) \S+ \S+ \[([^\]]+)\] "(\w+) (\S+) [^"]*" (\d{3}) (\d+)'
WORDS = (
    "the of order price customer shipped within days and invoice was paid for each item in stock Monday London".split()
)


class Operation(NamedTuple):
    """The same work in CIN and in Python. Each gives a number, and the numbers must agree."""

    cin: str
    python: Callable[[Any, str], int]


FULL_MATCH = Operation("regex_full_match(pattern, text)", lambda regex, text: regex.fullmatch(text) is not None)
GROUPS = Operation("regex_groups(pattern, text).length - 1", lambda regex, text: len(regex.search(text).groups()))
FIND_ALL = Operation("regex_find_all(pattern, text).length", lambda regex, text: len(regex.findall(text)))
SPLIT = Operation("regex_split(pattern, text).length", lambda regex, text: len(regex.split(text)))
SQUEEZE = Operation('regex_replace(pattern, text, "_").length', lambda regex, text: len(regex.sub("_", text)))
REORDER = Operation(
    'regex_replace(pattern, text, "$3/$2/$1").length', lambda regex, text: len(regex.sub(r"\3/\2/\1", text))
)


def jobs() -> list[tuple[str, Operation, str, list[str]]]:
    """The name of each, its operation, its pattern and its texts."""
    rng = random.Random(1)

    def prose(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=words))

    def lines(make: Callable[[int], str]) -> list[str]:
        return [make(rng.randrange(10_000)) for _ in range(2000)]

    addresses = lines(lambda n: f"{rng.choice(WORDS)}.{n}{rng.choice('@@@ ')}{rng.choice(WORDS)}.example.com")
    skus = lines(lambda n: f"{rng.choice(['ABC', 'XY', 'QRS'])}-{n:04}-{rng.choice(['S', 'XL'])}")
    log = lines(lambda n: f'10.0.{n % 256}.7 - - [02/Jan/2027:13:55:36 +0000] "GET /{prose(1)}/{n} HTTP/1.1" 200 {n}')
    dated = lines(lambda n: f"{prose(5)} 2027-01-{n % 28 + 1:02} {prose(5)}")
    rows = lines(lambda n: "".join(word + rng.choice([",", ", ", " ; "]) for word in prose(8).split()))
    megabyte = [prose(180_000) + " connection refused by ann@example.com"]
    russian = [" ".join(rng.choices("заказ цена покупатель за и счёт был оплачен".split(), k=100_000))]
    return [
        ("Validate an e-mail address", FULL_MATCH, r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", addresses),
        ("Validate a SKU", FULL_MATCH, r"[A-Z]{3}-\d{4}-(?:S|M|L|XL)", skus),
        ("Six fields of a log line", GROUPS, LOG_LINE, log),
        ("Reorder a date in a line", REORDER, r"(\d{4})-(\d\d)-(\d\d)", dated),
        ("Replace the blanks of a line", SQUEEZE, r"\s+", dated),
        ("Split a line", SPLIT, r"\s*[,;]\s*", rows),
        ("A rare literal in 1 MB", FIND_ALL, "connection refused", megabyte),
        ("Any of three words in 1 MB, in any case", FIND_ALL, "(?i)error|refused|timeout", megabyte),
        ("An e-mail address in 1 MB", FIND_ALL, r"\w+@\w+\.com", megabyte),
        ("All the words of 1 MB", FIND_ALL, r"\w+", megabyte),
        ("All the words of 1 MB of Russian", FIND_ALL, "[а-яё]+", russian),
    ]


def in_cinbox(operation: Operation, pattern: str, texts: list[str]) -> Callable[[], int]:
    """The texts are passed in beforehand, and the VM has a timeout."""
    program = cinbox.compile(f"""
        import "regex.cin"
        list<string> texts
        function load(string joined) {{ texts = joined.lines() }}
        function work(string pattern) -> int {{
            int total = 0
            for (var text : texts) total += {operation.cin}
            return total
        }}
    """)
    vm = cinbox.VM(program, timeout=60)
    vm.call("load", "\n".join(texts))
    return lambda: vm.call("work", pattern)


def in_python(regex: Any, operation: Operation, texts: list[str]) -> Callable[[], int]:
    return lambda: sum([operation.python(regex, text) for text in texts])


def least_seconds(work: Callable[[], int], runs: int) -> float:
    """In processor time."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def regular_expressions(settings: Settings) -> str:
    rows = []
    for name, operation, pattern, texts in jobs():
        rivals = [in_python(module.compile(pattern), operation, texts) for module in (re, re2)]
        works = [in_cinbox(operation, pattern, texts), *rivals]
        if len({work() for work in works}) != 1:
            raise Failure(f"{name}: the results differ")
        runs = 1 if settings.small else 3 * settings.runs
        rows.append([name, *(least_seconds(work, runs) / len(texts) * 1e6 for work in works)])
    return table(["Job", "cinbox, µs", "`re`, µs", "google-re2, µs"], rows)
