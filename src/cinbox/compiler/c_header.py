"""Writes the header of a C library, which is valid C99 and C++. It says all that a host needs to know."""

from __future__ import annotations

import re

from ..abi import c_library as abi
from ..abi.c_interface import CHANNEL_CALLBACKS, Form, Interface, Prototype, Value
from ..base.options import Options
from .c_names import bare_name, distinct, identifier

_NUMBERS = {Form.INT: "int64_t", Form.UNSIGNED: "uint64_t", Form.FLOAT: "double", Form.BOOL: "bool"}
_ELEMENTS = {Form.INTS: "int64_t", Form.FLOATS: "double", Form.STRING: "char", Form.MESSAGE: "uint8_t"}

_HEADER = """\
/* The C interface of {file}, written by cinbox. Link with -l{name}.
 *
 * Threads   Instances share nothing. Each takes one call at a time, from any thread. The program runs on a stack of
 *           its own, and callbacks run on the caller's.
 * Errors    A call returns 0, or one of the codes below, and then changes none of its arguments or results.
 *           {name}_error() has the text. The instance takes further calls.
 * Pointers  What you pass stays yours, and is not used once the call has returned. What you get belongs to the
 *           instance: never free it, and use it only until the instance's next call or its closing. It may be an
 *           argument of that next call. A pointer to a result may be NULL, if you do not want the result.
 * Strings   They end in a zero byte, and are normally UTF-8. NULL is the empty string.
 * Arrays    They are a pointer and a count. Unless the pointer is const, the elements that the program changes are
 *           copied back.
 * Messages  Any other value is one MessagePack value, as a pointer and a size in bytes. A struct or an object is a map
 *           by field name; a list, a set, a heap and a struct that is a key are arrays. Nothing is copied
 *           back.{records}
 */

#ifndef CINBOX_{NAME}_H
#define CINBOX_{NAME}_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

enum {{
    {NAME}_OK = 0,
{codes}
}};

typedef struct {name}_vm {name}_vm;

/* A callback gets the `context` of the options first. It returns 0, or any other status to fail the program's call. It
 * must return: neither longjmp nor an exception may leave it. Its arguments are valid until then. What its result
 * points to is copied just after it has returned, so that cannot be a local variable.
 *
 * It may call the instance again, within the limit of the call that it serves. If it then returns the code of its own
 * failed call, the outer call fails with the same error. */

/* On a channel every value is a message. `receive` may wait for one. `send` and `receive` return
 * {NAME}_CHANNEL_CLOSED for a channel that is closed. */
typedef struct {name}_channels {{
{channels}
}} {name}_channels;
{host}
/* 0 or NULL is the default of each, so start with a struct of zeros. */
typedef struct {name}_options {{
    uint64_t mem_size;         /* In bytes; by default {mem_size}. Only the pages in use cost memory. */
    uint64_t max_instructions; /* For each call; by default {max_instructions}. */
    uint64_t seed;             /* Of the random numbers; by default {seed}. */
    /* What the program prints, with no zero byte after it; by default it goes to stdout and stderr. These two cannot
     * call the instance. */
    void (*output)(void *context, const char *bytes, size_t size);
    void (*error_output)(void *context, const char *bytes, size_t size);
    void *context;       /* For all the callbacks. */
    uint64_t stack_size; /* In bytes, for the program's calls; by default mem_size, within 256 KiB to 8 MiB. */
    {name}_channels channels;{host_field}
}} {name}_options;

/* Makes an instance and initialises its globals. The options are copied, and may be NULL. If it fails, it writes the
 * reason to error_output and returns NULL. */
{name}_vm *{name}_open(const {name}_options *options);

/* Frees all that the instance has. It does nothing for NULL, nor inside one of the instance's own callbacks. */
void {name}_close({name}_vm *vm);

/* Why the last call failed, as "FILE:LINE: message", or "" if it did not. */
const char *{name}_error({name}_vm *vm);

/* The length of a string that is a result, an error or a callback's argument; or 0 for NULL. Unlike strlen, it counts
 * past any zero byte. */
size_t {name}_length(const char *text);
{functions}
#ifdef __cplusplus
}}
#endif

#endif
"""

_HOST = """
/* The program's externs. Calling one that is NULL gives {NAME}_HOST_ERROR. A callback may write to an array. */
typedef struct {name}_host {{
{externs}
}} {name}_host;
"""

_CODES = {
    "RUN_ERROR": "An index out of bounds, a division by zero, a failed assertion, and the like.",
    "EXIT": "The program called exit().",
    "INSTRUCTION_LIMIT": "max_instructions is used up.",
    "STACK_OVERFLOW": "Calls nest too deeply, or a frame is too large.",
    "HEAP_EXHAUSTED": "The live data does not fit in mem_size.",
    "BAD_VALUE": "A value does not fit its type, or cannot be a message.",
    "HOST_ERROR": "A callback failed, or is NULL.",
    "CHANNEL_CLOSED": "The program sent to a closed channel, or received from one.",
    "MISUSE": "The instance is NULL, or is in a call and not in a callback.",
}


def _comment(text: str) -> str:
    """Text that cannot end a comment, start another, or be read as a trigraph."""
    printable = "".join(character if character.isprintable() else "?" for character in text)
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", printable)


def _as_declared(prototype: Prototype) -> str:
    """The function in the program's own terms."""
    parameters = ", ".join(f"{each.type_name} {each.name}".strip() for each in prototype.parameters)
    result = f" -> {prototype.result.type_name}" if prototype.result else ""
    return _comment(f"{prototype.name}({parameters}){result}")


def _c_type(value: Value, is_from_host: bool) -> str:
    """The type, ready for a name to follow. A host may keep the bytes of a message as any type."""
    if value.form in _NUMBERS:
        return f"{_NUMBERS[value.form]} "
    element = "void" if value.form is Form.MESSAGE and is_from_host else _ELEMENTS[value.form]
    return f"{element} *" if value.is_written else f"const {element} *"


def _size_name(value: Value, name: str) -> str:
    return f"{name.rstrip('_')}_{'count' if value.form.is_array else 'size'}"


class CHeader:
    """The header of the library `name`. `symbols` are the C names of the interface's functions, in order."""

    def __init__(self, name: str, file: str, interface: Interface, mem_size: int, options: Options) -> None:
        self._name = name
        self._file = file
        self._interface = interface
        self._mem_size = mem_size
        self._options = options
        names = [function.name for function in interface.functions]
        self.symbols = [f"{name}_call_{each}" for each in distinct(names, list(map(identifier, names)))]

    def text(self) -> str:
        """The whole file."""
        name, interface, options = self._name, self._interface, self._options
        codes = (
            f"    {name.upper()}_{code} = {getattr(abi, f'ERROR_{code}')}, /* {meaning} */"
            for code, meaning in _CODES.items()
        )
        records = "".join(f"\n *               {_comment(line)}" for line in interface.records)
        return _HEADER.format(
            name=name,
            NAME=name.upper(),
            file=_comment(self._file),
            records=records and f"\n *           These are the records in messages:{records}",
            codes="\n".join(codes),
            channels="\n".join(self._callback(each.name, each) for each in CHANNEL_CALLBACKS),
            host=self._host(),
            host_field=f"\n    {name}_host host;" if interface.externs else "",
            mem_size=self._mem_size,
            max_instructions=options.max_instructions or "no limit",
            seed="a random one" if options.seed is None else options.seed,
            functions=self._functions(),
        )

    def _host(self) -> str:
        externs = self._interface.externs
        if not externs:  # C has no empty struct.
            return ""
        names = [each.name for each in externs]
        fields = distinct(names, list(map(bare_name, names)), [f"{self._name}_host"])
        lines = (
            f"    /* {_as_declared(each)} */\n{self._callback(field, each)}"
            for field, each in zip(fields, externs, strict=True)
        )
        return _HOST.format(name=self._name, NAME=self._name.upper(), externs="\n".join(lines))

    def _callback(self, field: str, prototype: Prototype) -> str:
        return f"    int (*{field})({self._parameters(prototype, is_callback=True)});"

    def _functions(self) -> str:
        pieces = [
            f"\n/* {_as_declared(function)} */\nint {symbol}({self._parameters(function, is_callback=False)});\n"
            for symbol, function in zip(self.symbols, self._interface.functions, strict=True)
        ]
        if left_out := ", ".join(self._interface.left_out):
            pieces.append(
                f"\n/* These have a type that cannot pass, such as a function value: {_comment(left_out)}. */\n"
            )
        return "".join(pieces)

    def _parameters(self, prototype: Prototype, is_callback: bool) -> str:
        first = ("void *", "context") if is_callback else (f"{self._name}_vm *", "vm")
        middle, last = [], []
        for position, value in enumerate(prototype.parameters, 1):
            name = bare_name(value.name or f"argument{position}")
            middle.append((_c_type(value, is_from_host=not is_callback), name))
            if value.form.has_size:
                middle.append(("size_t ", _size_name(value, name)))
        if result := prototype.result:
            last.append((_c_type(result, is_from_host=False) + "*", "result"))
            if result.form.has_size:
                last.append(("size_t *", _size_name(result, "result")))
        wanted = [name for _, name in middle]
        names = distinct(wanted, wanted, [name for _, name in (first, *last)])
        middle = [(type, name) for (type, _), name in zip(middle, names, strict=True)]
        return ", ".join(type + name for type, name in (first, *middle, *last))
