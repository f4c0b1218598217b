"""Makes identifiers that are valid in both C and C++ of the names of a program, which may be any text."""

from __future__ import annotations

import re
from collections.abc import Iterable

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const const_cast
    consteval constexpr constinit continue co_await co_return co_yield decltype default delete do double dynamic_cast
    else enum explicit export extern false float for friend goto if inline int long mutable namespace new noexcept not
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires restrict return short
    signed sizeof static static_assert static_cast struct switch template this thread_local throw true try typedef
    typeid typename typeof typeof_unqual union unsigned using virtual void volatile while xor xor_eq
"""
_MACROS = "complex errno i386 imaginary linux math_errhandling noreturn stderr stdin stdout unix"
_RESERVED = frozenset((_KEYWORDS + _MACROS).split())

# A library of such a name would hide a part of the C library: a file, or a function such as `sem_open`.
# The last group are headers that others include, as pthread.h does sched.h.
_PARTS_OF_LIBC = """
    c dl m pthread rt  iconv mq sem shm  assert ctype errno features limits math signal stdarg stdbool stddef stdint
    stdio stdlib string strings time unistd  alloca endian locale sched semaphore syscall wchar wctype
"""


def identifier(name: str) -> str:
    """Letters, digits and `_` stay. The rest of ASCII parts the words, and other characters go by number."""
    spelled = re.sub(r"[^\x00-\x7f]", lambda found: f"u{ord(found[0]):04x}", name)
    words = re.findall(r"\w+", spelled)
    return "_".join(words) or "x" + spelled.encode().hex()


def library_name(name: str) -> str:
    """What a library's files and symbols start with."""
    spelled = identifier(name)
    return spelled if spelled[0].isalpha() and spelled not in _PARTS_OF_LIBC.split() else f"cin_{spelled.lstrip('_')}"


def bare_name(name: str) -> str:
    """For a parameter or a field. With no prefix, it must not be a keyword, nor look like a macro or a type."""
    spelled = identifier(name).lstrip("_")
    if not spelled[:1].isalpha():
        return f"x{spelled}"
    return f"{spelled}_" if spelled in _RESERVED or spelled.isupper() or spelled.endswith("_t") else spelled


def distinct(names: list[str], spellings: list[str], taken: Iterable[str] = ()) -> list[str]:
    """The spellings, with a number after each that would clash. A name that is its own spelling has the first claim."""
    used, chosen = set(taken), {}
    for position in sorted(range(len(names)), key=lambda position: names[position] != spellings[position]):
        spelling, number = spellings[position], 1
        while spelling in used or (number > 1 and spelling in spellings):
            number += 1
            spelling = f"{spellings[position]}_{number}"
        used.add(spelling)
        chosen[position] = spelling
    return [chosen[position] for position in range(len(names))]
