"""What the compiler is asked for, and what it hands to the machine."""

from __future__ import annotations

from ..base.options import COLLECTORS
from .layout import MemoryMap, clamp_mem_size, given_map
from .tables import Exports, HostImport, SourceFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..base.options import Options

CPUS = ("baseline", "native")  # What an executable may be built for.
LANGUAGES = {".cin": "cin", ".cms": "cms", ".chl": "chill", ".asm": "asm", ".pl": "pl", ".bin": "bin"}
ASSEMBLY = ("asm", "pl")

# Exports that no guest function can be named.
START, MAIN = "<start>", "<main>"

# The language of a REPL session, whose exports run its last entry and tell where its globals are.
SESSION, ENTRY, GLOBALS = "chill-session", "<entry>", "<globals>"


def texts_export(function: str) -> str:
    """The export that takes the length of each string instead, and makes it from the bytes in its `text_slots`."""
    return f"<texts {function}>"


def language_of(name: str) -> str:
    """By the suffix, in any case. A file with none that we know is taken for CIN."""
    return LANGUAGES.get(name[name.rfind(".") :].lower(), "cin")


class Sources:
    """A program in portable form: its main file, and every answer that the disk gave while it was compiled."""

    CONTAINER = b"CINBOX"  # The magic of a `.bin` that holds sources.

    def __init__(self, name: str, language: str, data: bytes, folder: str | None) -> None:
        self.name = name
        self.language = language
        self.data = data
        self.folder = folder  # Where relative imports start; None if nowhere.
        self.confine_to: tuple[str, ...] | None = None  # The folders that imports may reach; None for any.
        self.packages: tuple[str, ...] = ()  # The folders of CIN_PATH.
        self.host_names: tuple[str, ...] = ()
        self.bounds_check = True
        self.strict = False
        self.imported: dict[str, tuple[str, bytes] | None] = {}  # Path as asked to (real path, content).
        self.kept: dict[type, object] = {}  # What one build of a REPL session leaves for the next.

    @property
    def is_ucpu(self) -> bool:
        return self.language in (*ASSEMBLY, "bin")

    def memory_map(self, options: Options, compiled: Compiled | None = None) -> MemoryMap:
        """Without `compiled`, only the width of its addresses is sure."""
        data_end, layout = (compiled.data_end, compiled.layout) if compiled else (0, None)
        if self.language == "bin":
            from .binary import Binary

            where = Binary(self.name, self.data).memory_map(options.chosen_mem_size)
        elif layout and options.chosen_mem_size is None and layout[0] <= options.mem_size:
            where = given_map(*layout)
        else:
            return MemoryMap(clamp_mem_size(options.mem_size), data_end)
        where.data_end = data_end
        return where


class Variant:
    """The choices that change the code built from the same sources."""

    def __init__(
        self,
        optimize: int = 2,
        collector: str = COLLECTORS[0],
        counted: bool = False,
        wide: bool = False,
        callable: bool = False,
        protected: bool = False,
        native: str = "",
        platform: str = "",
        owns_process: bool = False,
        baseline: bool = False,
        profiled: bool = False,
        covered: bool = False,
        moves_state: bool = False,
    ) -> None:
        self.optimize = optimize
        self.collector = collector
        self.counted = counted  # Counts steps and polls the host, for limits and interrupts.
        self.wide = wide  # 64-bit addresses.
        self.callable = callable  # Exports the program's functions, not only its entry.
        self.protected = protected  # Obeys the protection of the instance's memory.
        self.native = native  # Names the processor that LLVM compiles for; empty for WebAssembly.
        self.platform = platform  # The file of guest/runtime/system/ that takes Python's place, if any.
        self.owns_process = owns_process  # The engine may rely on signals, and start threads.
        self.baseline = baseline  # The engine compiles in one pass: several times as fast, to slower code.
        self.profiled = profiled  # Keeps the running line in memory, and counts what each line allocates.
        self.covered = covered  # Counts how often each statement and function is reached.
        self.moves_state = moves_state  # It saves and loads the state of other programs: see machine/state/.

    @property
    def key(self) -> tuple[object, ...]:
        return tuple(vars(self).values())


class Compiled:
    """One variant of a program. Apart from its tables, it holds only what `marshal` can store."""

    def __init__(self) -> None:
        self.code = b""
        self.segments: list[tuple[int, bytes]] = []  # Initial memory, at engine addresses.
        self.data_end = 0  # A program address.
        self.stores_anywhere = False  # It has CMS in it, which can fill the memory below the heap too.
        self.forges_references = False  # It can make up an address, which only the engine then stops.
        self.layout: tuple[int, int, int] | None = None  # What `.memory` gives: mem_size, sp_init and heap_base.
        self.largest_datum = 0  # Its span, which is blamed if the data does not fit.
        self.control: dict[str, int] = {}  # Control words that the layout of the data decides.
        self.exports = Exports({})
        self.imports: dict[int, HostImport] = {}  # By the number that asks the host for each.
        self.externs: dict[str, int] = {}  # What the embedder must supply, each with the span of a use.
        self.files: list[SourceFile] = []
        self.warnings: list[tuple[int, str, str]] = []  # The span, the message and the hint of each.
        self.positions: list[int] = []  # The span -n starts at the offset held at the nth of these addresses.
        self.sites: dict[int, bytes] = {}  # What `Sites` reads.
        self.shared_imports: list[int] = []  # The functions that the code takes from the shared runtime, if any.
        self.profile: Any = None  # For the variants that measure: a `Table` of measures.py, in its plain form.
        self.coverage: Any = None
        self.state = b""  # For a callable variant: what ir/state.py describes, as `marshal` stores it.
        self.collector_data: dict[str, tuple[int, int]] = {}  # The address and size of each global that a load needs.

    def to_plain(self) -> dict[str, Any]:
        """The program as data that `marshal` can store."""
        return vars(self) | {
            "exports": self.exports.to_plain(),
            "imports": {number: imported.to_plain() for number, imported in self.imports.items()},
            "files": [file.to_plain() for file in self.files],
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Compiled:
        """The program that `to_plain` gave this for."""
        compiled = cls()
        vars(compiled).update(plain)
        compiled.exports = Exports.from_plain(plain["exports"])
        compiled.imports = {number: HostImport.from_plain(each) for number, each in plain["imports"].items()}
        compiled.files = [SourceFile.from_plain(file) for file in plain["files"]]
        return compiled
