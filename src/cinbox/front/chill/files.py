"""The top level: files, modules and imports, laid out as the one run of forms that they amount to.

An imported Chill file is read at its first import, and its forms stand in that place. A CIN or CMS file becomes a scope
of built-ins. Every name of the top level is declared here, before any form is resolved.
"""

from __future__ import annotations

from ...base.source import MAX_NESTING, Source
from ..unit import Problem, Unit, did_you_mean
from .declarations import DEFINERS, Declarer, plain_name
from .foreign import of_export
from .reader import Form, read, syntax_error
from .tree import Scope

_SUFFIXES = (".chl", ".cin", ".cms")

# A form to run in a scope, or the start of a scope.
Step = tuple[Scope, Form | Declarer]


class Loader:
    """Gathers the `steps` of a program. `since` is the number of the REPL entry in hand."""

    def __init__(self, unit: Unit, builtins: Scope) -> None:
        self.unit = unit
        self.builtins = builtins
        self.steps: list[Step] = []
        self.declarers: list[Declarer] = []
        self.since = 0
        self.has_foreign_files = False  # Whether a CIN or CMS file is imported.
        self._open: list[Source] = []
        self.files: dict[Source, Scope] = {}

    def load(self, source: Source, scope: Scope, hoists: bool = True) -> None:
        """Adds the steps of a file and of its imports, and declares its names in `scope`.

        Without `hoists`, a function is a variable, so that it can be defined again.
        """
        self.files[source] = scope
        self._open.append(source)
        forms = list(read(source))
        for form in forms:
            if form.head == "module":
                try:
                    self._announce(scope, form)
                except Problem as problem:
                    self.unit.report(problem)
        self.unit.stop_if_failed()
        self._lay_out(source, scope, scope, forms, hoists)
        self._open.pop()

    def _announce(self, file: Scope, form: Form) -> None:
        """Declares a module, so that the forms before it can name it."""
        if len(form.items) < 2:
            raise syntax_error(form.span, "this form is written (module Name body)")
        plain_name(form.items[1])
        Declarer(self.unit, file).refuse_taken(form.items[1])
        file.modules[form.items[1].name] = Scope(file)

    def _lay_out(self, source: Source, file: Scope, scope: Scope, forms: list[Form], hoists: bool) -> None:
        declarer = Declarer(self.unit, scope, self.since)
        self.declarers.append(declarer)
        self.steps.append((scope, declarer))
        for form in forms:
            try:
                if form.head == "module" and scope is file:
                    self._lay_out(source, file, file.modules[form.items[1].name], form.items[2:], True)
                elif form.head == "import":
                    self._import(source, file, declarer, form)
                elif form.head in DEFINERS and hoists and len(form.items) > 2:
                    declarer.hoist(form)
                else:
                    declarer.declare([form])
                    self.steps.append((scope, form))
            except Problem as problem:
                self.unit.report(problem)

    def _import(self, importer: Source, file: Scope, declarer: Declarer, form: Form) -> None:
        if len(form.items) != 2:
            raise syntax_error(form.span, "this form is written (import Name)")
        name, scope = plain_name(form.items[1]), declarer.scope
        if not (module := scope.modules.get(name) or file.modules.get(name)):
            module = self._file(importer, file, form, name)
            declarer.refuse_taken(form.items[1])
            scope.modules[name] = module
        scope.imports.append((module, self.since))

    def _file(self, importer: Source, file: Scope, form: Form, name: str) -> Scope:
        """The scope of the file that an import names."""
        if not all(character.isalnum() or character in "_-" for character in name):
            raise Problem(
                form.span, f"Undefined name: {name} is no module", "a file's name has only letters, digits, _ and -"
            )
        candidates = (self.unit.open_import(importer, name + suffix) for suffix in _SUFFIXES)
        source = next(filter(None, candidates), None)
        if not source:
            message = f"Undefined name: {name} is no module, and there is no file {name}.chl"
            raise Problem(form.span, message, did_you_mean(name, file.modules))
        if source in self._open:
            chain = [*self._open[self._open.index(source) :], source]
            raise Problem(form.span, f"Import cycle: {' -> '.join(each.name for each in chain)}")
        if len(self._open) > MAX_NESTING:
            raise Problem(form.span, f"Imports nest too deeply: the limit is {MAX_NESTING} levels")
        if source not in self.files:
            scope = self.files[source] = Scope(self.builtins)
            if source.name.endswith(".chl"):
                self.load(source, scope)
                return scope
            self.has_foreign_files = True
            for export, function in self.unit.translate_import(source).items():
                short_name = export.rpartition("#")[2] or export
                if builtin := of_export(export, function):
                    scope.names[export] = scope.names[short_name] = builtin
                else:
                    self.unit.not_imported |= {export, short_name, f"{name}.{export}", f"{name}.{short_name}"}
        return self.files[source]
