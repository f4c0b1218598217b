"""The VS Code grammars list the words of the front ends. To bring them up to date, set CINBOX_UPDATE_EXPECTED=1.

A list is the one capturing group of its rule's pattern. The grammars' own tests are in editors/vscode/test/.
"""

import json
import os
import re
from pathlib import Path

import pytest
from pygments.token import Keyword, Name

from cinbox.editor import lexers
from cinbox.front.chill.kinds import NAMED

SYNTAXES = Path(__file__).parents[2] / "editors" / "vscode" / "syntaxes"
GROUP = re.compile(r"(?<=\()(?<!\\\()(?!\?)(?:\\.|[^()\\\[\]])+(?=\))")


def of_type(vocabulary, token_type):
    return {word for word, found in vocabulary.items() if found is token_type}


WORDS = {
    ("cin", "keyword"): of_type(lexers._cin_words(), Keyword),
    ("cin", "type"): of_type(lexers._cin_words(), Keyword.Type),
    ("cin", "constant"): of_type(lexers._cin_words(), Keyword.Constant),
    ("cin", "collection"): lexers._cin_generics().keys() - lexers._cin_words().keys(),
    ("cin", "builtin"): of_type(lexers._cin_callees(), Name.Builtin),
    ("chill", "keyword"): of_type(lexers._chill_words(), Keyword),
    ("chill", "constant"): of_type(lexers._chill_words(), Keyword.Constant),
    ("chill", "builtin"): {word for word in of_type(lexers._chill_callees(), Name.Builtin) if word[0] != "%"},
    ("chill", "type"): set(NAMED),
}


@pytest.mark.parametrize(("language", "rule"), WORDS)
def test_the_grammar_lists_the_words_of_the_front_end(language, rule):
    path = SYNTAXES / f"{language}.tmLanguage.json"
    grammar = json.loads(path.read_text("utf-8"))
    entry = grammar["repository"][rule]
    listed = "|".join(map(re.escape, sorted(WORDS[language, rule])))
    if os.environ.get("CINBOX_UPDATE_EXPECTED"):
        entry["match"] = GROUP.sub(lambda _: listed, entry["match"], count=1)
        path.write_text(json.dumps(grammar, indent=2) + "\n", "utf-8")
    assert GROUP.findall(entry["match"]) == [listed], "run this test with CINBOX_UPDATE_EXPECTED=1"
