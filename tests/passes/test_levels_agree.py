"""What the host sees of a program does not depend on the level of optimisation."""

import pytest

import cinbox


def test_globals_have_the_same_addresses_and_bytes():
    source = """
        int unread = 11, first = 22, second = 33
        bool flags[100000]
        function late() { second++ }
        function work(int step) {
            for (int i = step; i < 100000; i += step) {
                int unused = unread
                if (step != step) println("never")
                late()
                first += i
                flags[i] = true
            }
            flags[step * 100000] = true
        }
    """

    def memory(level):
        with cinbox.VM(cinbox.compile(source, optimize=level), trusted=True) as vm:
            with pytest.raises(cinbox.RunError, match="bounds"):
                vm.call("work", 7)
            return vm.memory.read_block(0, 1 << 20)

    assert len({memory(level) for level in range(4)}) == 1


@pytest.mark.parametrize("level", range(4))
def test_a_limit_in_an_inlined_loop_shows_the_call(level):
    source = "function spin() {\n while (true) {}\n}\nfunction work() {\n for (int i = 0; i < 9; i++) spin()\n}"
    with (
        cinbox.VM(cinbox.compile(source, optimize=level), trusted=True, max_instructions=1000) as vm,
        pytest.raises(cinbox.InstructionLimitError) as caught,
    ):
        vm.call("work")
    assert [(frame.function, frame.location.line) for frame in caught.value.stack] == [("spin", 2), ("work", 5)]
