"""A CMS file and its imports to IR: first every name, then every declaration, then each body."""

from __future__ import annotations

from functools import partial

from ...abi.layout import RAW_WORDS
from ...base.source import NO_SPAN, Source
from ...ir.model import Function
from ...ir.tape import SHORTEST_TAPE
from ..unit import Unit
from .bodies import Body
from .data import read_data
from .exports import entry_function, exported_function, infer_results, stack_opener
from .files import File, Mention, Program, unrecognized_command
from .functions import Definition, Position
from .signatures import read_extern
from .text import Mistake, Section, Words, expect, string_text


def translate(unit: Unit, source: Source, is_main: bool) -> dict[str, Function]:
    """Adds a CMS file and its imports to the unit's module, and returns the file's exports."""
    program = unit.shared.setdefault("cms", Program(unit))
    had_stack = program.uses_data_stack
    files = _open_files(program, source)
    unit.stop_if_failed()
    for file in files:
        file.add_imports()
    for file in files:
        for section in file.sections[".externs"]:
            file.text.each(section.start, section.end, partial(_extern, file))
        for definition in _definitions(file):
            definition.declare()
        read_data(file)

    root, module = program.files[source], unit.module
    entry = root.entry or (None if root.values.get("main") is None else Mention("main", NO_SPAN))
    main = _starter(root, entry) if entry and is_main else None
    is_new = root in files
    start = [_starter(root, mention) for mention in root.start] if is_new else []
    _lower_bodies(files, [each for each in (*start, main) if each], unit.may_tape and not module.data)
    unit.stop_if_failed()

    module.stack_layout = max(module.stack_layout, root.frames or RAW_WORDS)
    if program.uses_data_stack and not had_stack:
        module.start.append(stack_opener(unit))
    module.start += [entry_function(each) for each in start if each]
    if main:
        module.main, module.layout = entry_function(main), root.layout
    return _exports(root, is_main)


def _definitions(file: File) -> list[Definition]:
    return [each for each in file.values.defined.values() if isinstance(each, Definition)]


def _exports(root: File, is_main: bool) -> dict[str, Function]:
    """A main file without `.exports` offers all of its functions."""
    values = root.values.defined if is_main and not root.sections[".exports"] else root.values.exported
    offered = {name: each for name, each in values.items() if isinstance(each, Definition)}
    inferred = infer_results(offered.values())
    exports = {}
    for name, definition in offered.items():
        function = exported_function(definition, inferred, wants_static=not is_main)
        if function and not name.startswith("<"):  # Such names are the compiler's own.
            exports[name] = function
    return exports


def _open_files(program: Program, root: Source) -> list[File]:
    """Reads the outlines of `root` and of all that it imports. Returns the files that are new to the program."""
    files, waiting = [], [root]
    for source in waiting:
        if source not in program.files:
            file = program.files[source] = File(program, source, is_root=source is root)
            file.read_outline()
            for section in file.sections[".func"]:
                file.text.header(section, partial(_define, file, section))
            file.select_exports()
            files.append(file)
            waiting += file.imports
    return files


def _define(file: File, section: Section, header: Words) -> None:
    definition = Definition(file, section)
    file.define(definition.name, definition, header[1])


def _extern(file: File, words: Words) -> None:
    if words[0] == ".func":
        expect(words, ".func name signature...")
        imported = read_extern(string_text(words[1]), words[2:])
        file.externs.setdefault(imported.name, {}).setdefault(len(imported.parameter_types), imported)
        file.program.unit.calls_embedder = True
    elif words[0] == ".require":
        expect(words, ".require name [line] [source]")
        position = Position(file)
        if words[2:]:
            position.read(words[1:])
        file.program.unit.module.externs.setdefault(string_text(words[1]), position.span or file.text.span())
    else:
        raise unrecognized_command(words[0], [".func", ".require"], ".externs holds .func and .require lines")


def _starter(file: File, mention: Mention) -> Definition | None:
    """The function that `.entry` or `.start` names, or None after an error."""
    found = file.values.get(mention.name)
    if not isinstance(found, Definition):
        span = mention.span or file.text.source.span(0, 0)
        file.text.report(Mistake(f"Unknown entry function: {mention.name}"), span)
        return None
    if found.parameters:
        file.text.report(Mistake(f"Wrong number of arguments: a program starts at {found.name} with none"), found.span)
    return found


def _lower_bodies(files: list[File], starters: list[Definition], may_tape: bool) -> None:
    keeps_registers = any("cms#alloc" in file.text.text for file in files)
    definitions = [each for file in files for each in _definitions(file) if each.is_valid]
    if may_tape and any(each.line_count() >= SHORTEST_TAPE for each in definitions):
        from .streaming import lower_bodies

        lower_bodies(files, definitions, starters, keeps_registers)
    else:
        for definition in definitions:
            Body(definition).lower(keeps_registers)
