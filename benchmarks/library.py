#!/usr/bin/env python3
"""The library: how its time grows, its sort beside C's qsort, and what importing all of it costs.

Every figure is CPU time, the least of several rounds. Start-up is that of a whole uncached run.
`net` and `ffi` only rename host builtins, and are left out. An argument sets --optimize.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import cinbox
from cinbox.front.cin.bundled import library_modules

OPTIMIZE = int(sys.argv[1]) if sys.argv[1:] else 2
IMPORT_ALL = "".join(f'import "{name}"\n' for name in library_modules())
LINEAR, QUADRATIC, CUBIC = ("n, or n log n", 100_000), ("n^2", 300), ("n^3", 30)
EACH = "for (int i = 0; i < n; i++)"
GRAPH = f"graph_reset(n / 4, 1); {EACH} graph_add_edge(i / 4, random[i] % (n >> 2), i)"
FRESH = "a_copy(random, a, n)"

# Given `n`: `random`, `a` and `b` hold n ints (n^2 for CUBIC), `x` n floats; `text` is n bytes, and `same` n of "a".
WORK = [
    ("array", "total, search, reverse", LINEAR, "a_reverse(a, n); use(a_sum(a, n) + a_find(a, n, -1))"),
    ("array", "n lower bounds", LINEAR, f"{EACH} b[i] = 2 * i; {EACH} use(a_lower_bound(b, n, random[i] % n))"),
    ("bigint", "n products and sums", LINEAR, f"BigInt p = bi_fact(25), q; {EACH} q = bi_add(bi_mul(p, p), p)"),
    ("bits", "n reversals and counts", LINEAR, f"{EACH} use(bits_reverse(a[i]) + bits_popcount(a[i]))"),
    ("bitset", "n shifts", LINEAR, f"{EACH} {{ bs_set(i & 511); bs_shift_left(3); use(bs_count()) }}"),
    ("codec", "Base64 and back", LINEAR, "keep(codec_base64_decode(codec_base64_encode(text)))"),
    ("codec", "URL and back", LINEAR, "keep(codec_url_decode(codec_url_encode(text)))"),
    ("codec", "run lengths and back", LINEAR, "keep(codec_rle_decode(codec_rle_encode(text)))"),
    ("codec", "Morse and back", LINEAR, "keep(codec_morse_decode(codec_morse_encode(text)))"),
    ("combin", "sieve to 10 n", LINEAR, "use(comb_sieve(10 * n))"),
    ("combin", "n / 10 prime tests near 2^62", LINEAR, f"{EACH} if (i < n / 10) use(comb_is_prime((1 << 62) + i))"),
    ("conv", "n to hex and back", LINEAR, f"{EACH} use(c_parse_hex(c_to_hex(random[i])))"),
    ("conv", "n floats read", LINEAR, f'{EACH} use(c_parse_float("1234.5678"))'),
    ("cppstd", "sort downwards", LINEAR, f"{FRESH}; stl_sort_desc(a, n)"),
    ("cppstd", "rfind, repetitive", LINEAR, 'use(stl_str_rfind(same, substr(same, 0, n / 2) + "b"))'),
    ("cstd", "strspn, strrev", LINEAR, "use(libc_strspn(text, text)); keep(libc_strrev(text))"),
    ("csv", "count, last field", LINEAR, "keep(csv_get(text, csv_count(text) - 1))"),
    ("csv", "trim, quote", LINEAR, "keep(csv_quote(csv_trim_cells(text)))"),
    ("dp", "increasing subsequence", LINEAR, "use(dp_lis(random, n))"),
    ("dp", "palindrome, repetitive", LINEAR, "use(dp_longest_palindrome(same))"),
    ("dp", "edit distance, LCS", QUADRATIC, "use(dp_edit_distance(text, same) + dp_lcs(text, same))"),
    ("dp", "knapsack", QUADRATIC, f"{EACH} b[i] = random[i] % 50; use(dp_knapsack01(b, random, n, 10 * n))"),
    ("fmt", "n numbers", LINEAR, f"{EACH} keep(fmt_float_dec(x[i], 2) + fmt_thousands(random[i]))"),
    ("frac", "n sums", LINEAR, f"{EACH} use(fr_add(fr_make(i, 360), fr_make(1, 1 + i % 999)).num)"),
    ("gostd", "replace, count", LINEAR, 'use(go_strings_count(go_strings_replace_all(text, ",", "--"), "-"))'),
    ("gostd", "equal_fold", LINEAR, "use(go_strings_equal_fold(text, upper(text)))"),
    ("graph", "n edges added", LINEAR, GRAPH),
    ("graph", "and BFS, Dijkstra", LINEAR, f"{GRAPH}; graph_bfs(0, a, b); graph_dijkstra(0, b)"),
    ("graph", "and cycles, components", LINEAR, f"{GRAPH}; use(graph_is_cyclic() + graph_component_count())"),
    ("hash", "FNV-1a", LINEAR, "use(hash_fnv1a(text))"),
    ("heap", "build, n pops", LINEAR, f"heap_build(random, n, 0); {EACH} use(heap_pop())"),
    ("io", "last line", LINEAR, "keep(io_get_line(text, io_line_count(text) - 1))"),
    ("json", "last member", LINEAR, r'keep(j_str("{" + s_repeat("\"a\":[\"\\n\"],", n / 11) + "\"k\":\"v\"}", "k"))'),
    ("math", "n clamps", LINEAR, f"{EACH} use(i_clamp(random[i], 5, 500) + f_round(x[i]))"),
    ("matrix", "product", CUBIC, "mat_mul(random, random, a, n)"),
    ("matrix", "determinant", CUBIC, "mat_identity(a, n); mat_add(a, random, a, n); use(mat_det(a, n))"),
    ("path", "normalise", LINEAR, 'keep(path_normalize(s_repeat("ab/./c/../", n / 10)))'),
    ("queue", "n pushes and pops", LINEAR, f"{EACH} {{ queue_push(i); stack_push(queue_pop()); use(stack_pop()) }}"),
    ("rand", "shuffle", LINEAR, "r_shuffle(a, n)"),
    ("set", "n additions and unions", LINEAR, f"{EACH} {{ set_add(0, i & 127); set_union_into(2, 0, 1) }}"),
    ("sort", "random", LINEAR, f"{FRESH}; sort_bubble(a, n)"),
    ("sort", "organ pipe", LINEAR, f"{EACH} a[i] = min(i, n - i); sort_bubble(a, n)"),
    ("stat", "mode, deviation", LINEAR, "use(stat_mode(random, n) + stat_stdev_x100(random, n))"),
    ("str", "count, repetitive", LINEAR, 'use(s_count(same, substr(same, 0, n / 2) + "b") + s_count(same, "aa"))'),
    ("test", "n assertions", LINEAR, f'{EACH} t_true(random[i] >= 0, "")'),
    ("text", "title, replace, words", LINEAR, 'use(txt_word_count(txt_replace(txt_title(text), " ", "  ")))'),
    ("time", "n durations", LINEAR, f"{EACH} keep(t_hms(i))"),
    ("token", "find, last", LINEAR, 'use(tok_find(text, ",", "?")); keep(tok_last(text, ","))'),
    ("tree", "n insertions", LINEAR, f"{EACH} {{ if (i % 64 == 0) tree_reset(); tree_insert(random[i]) }}"),
    ("unionfind", "n unions", LINEAR, f"uf_reset(n); {EACH} uf_union(i, random[i] % n)"),
    ("validate", "identifier", LINEAR, "use(val_is_ident(same) + val_count_char(text, 44))"),
    ("vec", "deviation, dot product", LINEAR, "use(v_std(x, n) + v_dot(x, x, n))"),
]

PROGRAM = """
int[] random, a, b
float[] x
string text, same
int used

function total_used() -> int { return used }  // Keeps the results alive.
function use(int value) { used += value }
function keep(string value) { used += strlen(value) }

function prepare(int n) {
    random = new int[n]; a = new int[n]; b = new int[n]; x = new float[n]
    for (int i = 0, state = 1; i < n; i++) {
        state = state * 6364136223846793005 + 1442695040888963407
        x[i] = (a[i] = random[i] = state >> 33 & 0x7FFFFFFF) / 1000
    }
    text = substr(s_repeat("The quick, brown fox,42\\n", n / 24 + 1), 0, n)
    same = s_repeat("a", n)
}
"""

SHAPES = {"random": "random[i]", "ascending": "i", "16 values": "random[i] & 15", "sawtooth": "i % 1000"}
QSORT = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#define random numbers
enum { n = 1000000 };
static long random[n], a[n];
static int order(const void *p, const void *q) { return (*(long *)p > *(long *)q) - (*(long *)p < *(long *)q); }
int main(void) {
    unsigned long state = 1;
    for (int i = 0; i < n; i++) random[i] = (state = state * 6364136223846793005u + 1442695040888963407u) >> 33;
    for (int round = 0; round < 5; round++) {
        clock_t start = clock();
        for (long i = 0; i < n; i++) a[i] = SHAPE;
        qsort(a, n, sizeof *a, order);
        printf("%f\\n", 1e3 * (clock() - start) / CLOCKS_PER_SEC);
    }
}
"""


def compiled(code):
    return cinbox.compile(f"{IMPORT_ALL}{PROGRAM}function work(int n) {{ {code} }}", optimize=OPTIMIZE, cache=False)


def milliseconds(program, n, size):
    with cinbox.VM(program) as vm:
        vm.call("prepare", size)
        return 1e3 * min(timeit.repeat(lambda: vm.call("work", n), timer=time.process_time, repeat=5, number=1))


def steps(program, n, size):
    """Unlike time, they do not jump when the data outgrows the processor's caches."""
    with cinbox.VM(program, max_instructions=1 << 60) as vm:
        vm.call("prepare", size)
        vm.call("work", n)
        return vm.instructions


def growth():
    print("| Module | Work | The job is | n | ms | ms at 10 n | Time grows | Steps grow |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for module, name, (job, usual), code in WORK:
        program, sizes = compiled(code), [(n, n * n if job == CUBIC[0] else n) for n in (usual, 10 * usual)]
        small, large = (milliseconds(program, *size) for size in sizes)
        few, many = (steps(program, *size) for size in sizes)
        figures = f"{small:.2f} | {large:.2f} | {large / small:.0f}x | {many / few:.0f}x"
        print(f"| {module} | {name} | {job} | {usual} | {figures} |")


def sorting(scratch):
    print("\n| A million integers | cinbox, ms | C's qsort, ms |\n|---|--:|--:|")
    for name, shape in SHAPES.items():
        ours = milliseconds(compiled(f"{EACH} a[i] = {shape}; sort_quick_all(a, n)"), 10**6, 10**6)
        build = ["gcc", "-O2", f"-DSHAPE={shape}", "-xc", "-", "-o", scratch / "qsort"]
        subprocess.run(build, input=QSORT.encode(), check=True)
        print(f"| {name} | {ours:.1f} | {min(map(float, subprocess.check_output(scratch / 'qsort').split())):.1f} |")


def start_up(scratch):
    sources = {
        "hello world": 'function main() { println("Hello") }',
        "all 38 modules, a total": IMPORT_ALL + "function main() { int a[9]; println(a_sum(a, 9)) }",
        "all 38 modules, a sort": IMPORT_ALL + "function main() { int a[9]; sort_bubble(a, 9); println(a[0]) }",
        "all 38 modules, a new string": IMPORT_ALL + 'function main() { println(s_repeat("Hello", 2)) }',
        "no module, a new string": 'function main() { println(upper("Hello")) }',
    }
    least = dict.fromkeys(sources, float("inf"))
    for name in [*sources] * 10:
        (scratch / "main.cin").write_text(sources[name])
        child = subprocess.Popen(["cinbox", "--no-cache", scratch / "main.cin"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        least[name] = min(least[name], usage.ru_utime + usage.ru_stime)
    print("\n| Uncached start | ms | Ratio |\n|---|--:|--:|")
    for name, seconds in least.items():
        print(f"| {name} | {seconds * 1e3:.0f} | {seconds / least['hello world']:.2f} |")


if __name__ == "__main__":
    growth()
    with tempfile.TemporaryDirectory() as folder:
        sorting(Path(folder))
        start_up(Path(folder))
