"""The built-ins of regular expressions.

The engine is guest/runtime/regex/. A search leaves its results there as spans of the text, and functions of the prelude
turn those into lists, so that inference knows what the lists hold.
"""

from __future__ import annotations

from .cases import Case, prelude
from .kinds import BOOLEAN, FUNCTION, INTEGER, STRING

CASES: dict[str, list[Case]] = {
    "regex-match": [Case((STRING, STRING), BOOLEAN, "regex#search#matches")],
    "regex-full-match": [Case((STRING, STRING), BOOLEAN, "regex#search#matches_fully")],
    "regex-find": [prelude("first-match", STRING, STRING)],
    "regex-span": [prelude("first-span", STRING, STRING)],
    "regex-find-all": [prelude("all-matches", STRING, STRING)],
    "regex-groups": [prelude("first-groups", STRING, STRING)],
    "regex-all-groups": [prelude("all-groups", STRING, STRING)],
    "regex-named": [prelude("named-groups", STRING, STRING)],
    "regex-split": [prelude("between-matches", STRING, STRING)],
    "regex-replace": [
        Case((STRING, STRING, STRING), STRING, "regex#search#replace_all"),
        prelude("replaced-by", STRING, STRING, FUNCTION),
    ],
    "regex-escape": [Case((STRING,), STRING, "regex#search#escape")],
    "regex-error": [prelude("pattern-error", STRING)],
    "%find-spans": [Case((STRING, STRING, BOOLEAN, BOOLEAN), INTEGER, "regex#search#find_spans")],
    "%split-spans": [Case((STRING, STRING), INTEGER, "regex#search#split_spans")],
    "%span-start": [Case((INTEGER,), INTEGER, "regex#search#span_start")],
    "%span-end": [Case((INTEGER,), INTEGER, "regex#search#span_end")],
    "%span-text": [Case((STRING, INTEGER), STRING, "regex#search#span_text")],
    "%group-count": [Case((STRING,), INTEGER, "regex#search#group_count")],
    "%group-name": [Case((STRING, INTEGER), STRING, "regex#search#group_name")],
    "%pattern-error": [Case((STRING,), STRING, "regex#search#error_in")],
}
