"""Runs on Pyodide while the playground is built, and packs the Python that the page needs as that Python's bytecode.

The repository's `src` is at /source, and /out holds the precompiled runtime. It leaves there:

| File | Holds |
|---|---|
| `cinbox.zip` | The package. It is compressed later, as a whole. |
| `python_stdlib.zip` | The standard library: as bytecode what the package imports, and the rest as source. |
| `languages.json` | The tables of `browser/highlighting.py`. |
"""

import importlib
import json
import marshal
import pkgutil
import sys
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

SOURCE, OUT = Path("/source"), Path("/out")
UNUSED_PACKAGES = tuple(
    f"cinbox/{name}/" for name in "__pyinstaller cli dap judge llvm lsp machine/columns machine/transfer".split()
)
UNUSED_STANDARD = tuple(
    """_pydecimal _pyrepl argparse compression/zstd dbm doctest email encodings/iso encodings/mac ftplib
    html http imaplib mailbox multiprocessing pdb pickletools pydoc smtplib sqlite3 statistics tarfile tomllib unittest
    wsgiref xml zoneinfo""".split()
)


def bytecode(source, path):
    """A `.pyc` file that needs no source beside it."""
    return MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(source, path, "exec", dont_inherit=True))


def pack_package():
    with ZipFile(OUT / "cinbox.zip", "w") as packed:
        for path in sorted((SOURCE / "cinbox").rglob("*")):
            name = path.relative_to(SOURCE).as_posix()
            if path.is_dir() or "__pycache__" in name or name.startswith(UNUSED_PACKAGES):
                continue
            if path.suffix == ".py":
                packed.writestr(ZipInfo(name + "c"), bytecode(path.read_bytes(), name))
            else:
                packed.writestr(ZipInfo(name), path.read_bytes())
        for path in sorted(OUT.glob("*.archive")):
            packed.writestr(ZipInfo(f"cinbox/guest/precompiled/{path.name}"), path.read_bytes())


def import_all_that_may_run():
    sys.path.insert(0, str(OUT / "cinbox.zip"))
    for name in ("browser", "front.chill", "front.cin", "front.cms", "front.ucpu"):
        package = importlib.import_module(f"cinbox.{name}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)


def pack_standard_library():
    whole = next(path for path in sys.path if path.startswith("/lib/") and path.endswith(".zip"))
    imported = {str(getattr(module, "__file__", "")).removeprefix(f"{whole}/") for module in sys.modules.values()}
    with ZipFile(whole) as library, ZipFile(OUT / "python_stdlib.zip", "w") as packed:
        for name in library.namelist():
            if name in imported and name.endswith(".py"):
                packed.writestr(ZipInfo(name + "c"), bytecode(library.read(name), name), ZIP_DEFLATED)
            elif name in imported or not name.startswith(UNUSED_STANDARD):
                packed.writestr(ZipInfo(name), library.read(name), ZIP_DEFLATED)


pack_package()
import_all_that_may_run()
pack_standard_library()
(OUT / "languages.json").write_text(json.dumps(sys.modules["cinbox.browser.highlighting"].languages()))
