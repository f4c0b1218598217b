import cinbox


def test_a_function_with_thousands_of_live_variables():
    count = 400
    declared = "\n".join(
        f'int i{n} = {n}; bool b{n} = false; string s{n} = "" + i{n}; if (arg_count() == 0) {{ i{n}++; b{n} = true }}'
        for n in range(count)
    )
    summed = "\n".join(f"total += i{n} + b{n} + atoi(s{n})" for n in range(count))
    program = cinbox.compile(f"function main() {{\n{declared}\nint total = 0\n{summed}\nprintln(total) }}")
    assert program.run(collect_always=True).stdout == b"%d\n" % sum(2 * n + 2 for n in range(count))
