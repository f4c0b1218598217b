import pytest
from differential import BUNDLE, disagreements

BUNDLES = {"arrays": 3, "objects": 2, "chill": 3, "kernels": 1}


@pytest.mark.usefixtures("short_loops_are_optimised")
@pytest.mark.parametrize(("kind", "number"), [(kind, each) for kind, count in BUNDLES.items() for each in range(count)])
def test_levels_and_collectors_agree(kind, number):
    assert disagreements(number * BUNDLE, kind)[0] == []
