import pytest
from differential import BUNDLE, LANGUAGES, disagreements


@pytest.mark.usefixtures("short_loops_are_optimised")
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(0, 3 * BUNDLE, BUNDLE))
def test_levels_and_collectors_agree(seed, language):
    assert disagreements(seed, language)[0] == []
