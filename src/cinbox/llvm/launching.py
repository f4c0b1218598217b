"""What an executable and a C library both need around the program: the code that maps its memory, and the linker."""

from __future__ import annotations

import mmap
import os
import subprocess
import sys
import tempfile

from ..abi.layout import ENGINE_PAGE
from ..abi.native import MAP_NORESERVE
from ..base.errors import Error

SPARE_STACK_BYTES = 1 << 24  # For the calls between two checks, the C library, and reporting the overflow.
_MAP_FIXED = 0x10

_MEMORY_FUNCTIONS = """
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @madvise(ptr, i64, i32)
declare i64 @strlen(ptr)

; Addresses that cost nothing until they are used, or null.
define internal ptr @cinbox_map(i64 %bytes) nounwind {{
  %pages = call ptr @mmap(ptr null, i64 %bytes, i32 {protection}, i32 {flags}, i32 -1, i64 0)
  %is_mapped = icmp ne ptr %pages, inttoptr (i64 -1 to ptr)
  br i1 %is_mapped, label %advise, label %refuse
advise:
  call i32 @madvise(ptr %pages, i64 %bytes, i32 {small_pages})
  ret ptr %pages
refuse:
  ret ptr null
}}

define internal i64 @cinbox_page_offset(ptr %memory) nounwind {{
  %address = ptrtoint ptr %memory to i64
  %offset = and i64 %address, {page_mask}
  ret i64 %offset
}}

define internal void @cinbox_renew(ptr %memory, ptr %pages, i64 %bytes) nounwind {{
  %renewed = call ptr @mmap(ptr %pages, i64 %bytes, i32 {protection}, i32 {fixed_flags}, i32 -1, i64 0)
  %is_done = icmp eq ptr %renewed, %pages
  br i1 %is_done, label %done, label %clear
clear:
  call void @llvm.memset(ptr %pages, i8 0, i64 %bytes, i1 false)
  br label %done
done:
  call i32 @madvise(ptr %pages, i64 %bytes, i32 {small_pages})
  ret void
}}

define internal void @cinbox_enlarge(ptr %memory, ptr %pages, i64 %bytes) nounwind {{
  call i32 @madvise(ptr %pages, i64 %bytes, i32 {huge_pages})
  ret void
}}
"""


def constant(content: bytes) -> str:
    """The type and the value of these bytes, in LLVM's text."""
    escaped = "\\" + content.hex("\\") if content else ""
    return f'[{len(content)} x i8] c"{escaped}"'


def filling_function(name: str, segments: list[tuple[int, bytes]]) -> str:
    """LLVM's text for a function that copies these segments into the memory that it is given."""
    constants = (f"@{name}{at} = private constant {constant(content)}" for at, content in segments)
    copies = (
        f"%to{at} = getelementptr i8, ptr %memory, i64 {at}\n"
        f"call void @llvm.memcpy(ptr %to{at}, ptr @{name}{at}, i64 {len(content)}, i1 false)"
        for at, content in segments
    )
    return "\n".join([*constants, f"define internal void @{name}(ptr %memory) nounwind {{", *copies, "ret void", "}\n"])


def memory_functions() -> str:
    """LLVM's text for mapping a memory, and for libc.cin's calls on pages."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
    return _MEMORY_FUNCTIONS.format(
        page_mask=ENGINE_PAGE - 1,
        protection=mmap.PROT_READ | mmap.PROT_WRITE,
        flags=flags,
        fixed_flags=flags | _MAP_FIXED,
        small_pages=getattr(mmap, "MADV_NOHUGEPAGE", mmap.MADV_NORMAL),
        huge_pages=getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL),
    )


def link(object_file: bytes, product: str, *flags: str) -> bytes:
    """What the C compiler makes of the object file. Raises Error, which names the `product`, if it cannot."""
    linker = os.environ.get("CC", "").split() or ["cc"]
    # Loading libm, which few programs need, would add half to the memory of a small one.
    trimming = ["-s", "-Wl,--as-needed"] if sys.platform == "linux" else []
    with tempfile.TemporaryDirectory(prefix="cinbox-") as folder:
        given, made = os.path.join(folder, "program.o"), os.path.join(folder, "program")
        with open(given, "wb") as file:
            file.write(object_file)
        try:
            done = subprocess.run(
                [*linker, *trimming, *flags, "-o", made, given, "-pthread", "-lm"], capture_output=True
            )
        except OSError as error:
            hint = "install a C compiler such as gcc or clang, or name one in CC"
            raise Error(f"Cannot run '{linker[0]}' to link the {product}: {error.strerror}", hint=hint) from None
        if done.returncode or not os.path.exists(made):
            raise Error(f"'{linker[0]}' could not link the {product}\n{done.stderr.decode(errors='replace')}".strip())
        with open(made, "rb") as file:
            return file.read()
