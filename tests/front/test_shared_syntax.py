import pickle

from conformance import ROOT

import cinbox
from cinbox.front.cin import bundled


def test_compiling_leaves_the_bundled_syntax_as_it_was_parsed(monkeypatch):
    class Recording(dict):
        def __setitem__(self, key, node):
            parsed.append((node, pickle.dumps(node)))

    parsed = []
    monkeypatch.setattr(bundled, "_parsed", Recording())
    for path in sorted(ROOT.glob("library/**/*.cin"))[::25]:
        cinbox.load(path, optimize=0, cache=False, lazy=True).to_cms()
    cinbox.compile("function main() { println(1.5 + input_str()) }", optimize=0, cache=False).prepare(gc="refcount")
    assert len(parsed) > 100 and all(pickle.dumps(node) == before for node, before in parsed)
