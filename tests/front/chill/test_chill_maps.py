import random

import pytest

import cinbox

PROGRAM = """
(let m {})
(defunc run [steps]
  (for step in steps
    (let key (at step 0))
    (let value (at step 1))
    (if (= key nil) (set m (cpy m))
     elsif (!= value nil) (set m key (+ (at m key 0) value))
     elsif (has m key) (remove m key)))
  [(keys m) (values m)])
(defunc empty [] (set m {}))
"""
COPY = (None, None)
WORDS = ["", "a", "a\0", "seven77", "eight888", "eight889", "nine99999", "nine99998", "sixteen-sixteen-"]


@pytest.fixture(scope="module")
def vm():
    program = cinbox.compile(PROGRAM, language="chill", optimize=0, cache=False)
    with cinbox.VM(program, gc="refcount") as machine:
        yield machine


def random_steps(rng, following):
    """Mostly runs of consecutive keys, which a map holds without an index until something breaks the run."""
    count = rng.choice([1, 3, 9, 40])
    return rng.choice(
        [
            *[[(following + n, 1) for n in range(count)]] * 4,
            [(following - 1 - n, None) for n in range(count)],
            [(following - 40 + n, None) for n in range(count)],
            [(following + rng.randint(-9, 3), rng.choice([2, None])) for _ in range(count)],
            [(rng.choice(WORDS), rng.choice([3, None])) for _ in range(count)],
            [COPY],
        ]
    )


@pytest.mark.parametrize("first", [-30, 0, 1, 1 << 40])
def test_a_map_behaves_as_a_dict(vm, first):
    rng = random.Random(first)
    for _ in range(40):
        vm.call("empty")
        expected = {}
        for _ in range(8):
            steps = random_steps(rng, max((key + 1 for key in expected if isinstance(key, int)), default=first))
            for key, value in steps:
                if value:
                    expected[key] = expected.get(key, 0) + value
                else:
                    expected.pop(key, None)
            assert vm.call("run", steps) == [list(expected), list(expected.values())]
