"""Makes an executable: `main` maps and fills the memory, and runs the entry on a thread with a deep stack."""

from __future__ import annotations

import mmap
import os
import subprocess
import sys
import tempfile

from ..abi.layout import ENGINE_PAGE, MemoryMap
from ..abi.native import MAP_NORESERVE, MARGIN_BYTES, PRIVATE
from ..base.errors import Error
from .module import ATTRIBUTES, ModuleWriter
from .toolchain import compile_object, host_triple

_SPARE_STACK_BYTES = 1 << 24  # For the calls between two checks, the C library, and reporting the overflow.
_MAP_FIXED = 0x10
_NO_ROOM = b"error: Cannot reserve address space for the program's memory; raise `ulimit -v`\n"

_LAUNCHER = """
@word_count = internal global i64 0
@words = internal global ptr null
@no_room = private constant {no_room}

declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @madvise(ptr, i64, i32)
declare i64 @strlen(ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

define internal i64 @cinbox_word_count() nounwind {{
  %count = load i64, ptr @word_count
  ret i64 %count
}}

define internal i64 @cinbox_word(i64 %number, ptr %to, i64 %room) nounwind {{
  %words = load ptr, ptr @words
  %word.at = getelementptr ptr, ptr %words, i64 %number
  %word = load ptr, ptr %word.at
  %length = call i64 @strlen(ptr %word)
  %count = call i64 @llvm.umin(i64 %length, i64 %room)
  call void @llvm.memcpy(ptr %to, ptr %word, i64 %count, i1 false)
  ret i64 %length
}}

define internal void @cinbox_renew(ptr %pages, i64 %bytes) nounwind {{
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

define internal void @cinbox_enlarge(ptr %pages, i64 %bytes) nounwind {{
  call i32 @madvise(ptr %pages, i64 %bytes, i32 {huge_pages})
  ret void
}}

define internal ptr @run(ptr %memory) {attributes} {{
  %here = call ptr @llvm.frameaddress(i32 0)
  %lowest = getelementptr i8, ptr %here, i64 -{stack_bytes}
  %limit.at = getelementptr i8, ptr %memory, i64 {stack_limit}
  %end.at = getelementptr i8, ptr %memory, i64 {memory_end}
  store ptr %lowest, ptr %limit.at
  store i64 {size}, ptr %end.at
  call fastcc void @entry(ptr %memory)
  ret ptr null
}}

define i32 @main(i32 %count, ptr %words) nounwind {{
  %settings = alloca [32 x i64], align 16
  %thread.at = alloca i64
  %wide_count = sext i32 %count to i64
  store i64 %wide_count, ptr @word_count
  store ptr %words, ptr @words
  %pages = call ptr @mmap(ptr null, i64 {mapped}, i32 {protection}, i32 {flags}, i32 -1, i64 0)
  %is_mapped = icmp ne ptr %pages, inttoptr (i64 -1 to ptr)
  br i1 %is_mapped, label %fill, label %refuse
fill:
  call i32 @madvise(ptr %pages, i64 {mapped}, i32 {small_pages})
  %memory = getelementptr i8, ptr %pages, i64 {margin}
{copies}
  call i32 @pthread_attr_init(ptr %settings)
  call i32 @pthread_attr_setstacksize(ptr %settings, i64 {thread_bytes})
  %error = call i32 @pthread_create(ptr %thread.at, ptr %settings, ptr @run, ptr %memory)
  %is_running = icmp eq i32 %error, 0
  br i1 %is_running, label %wait, label %refuse
wait:
  %thread = load i64, ptr %thread.at
  call i32 @pthread_join(i64 %thread, ptr null)
  ret i32 0
refuse:
  call i64 @write(i64 2, ptr @no_room, i64 {no_room_bytes})
  ret i32 1
}}
"""


def link_executable(
    writer: ModuleWriter, where: MemoryMap, segments: list[tuple[int, bytes]], stack_bytes: int, cpu: str
) -> bytes:
    """Returns an executable whose memory starts with these segments. Raises Error if the C compiler cannot link it."""
    text = writer.write() + _launcher(where, segments, stack_bytes)
    return _link(compile_object(text, host_triple(), cpu))


def _constant(content: bytes) -> str:
    escaped = "\\" + content.hex("\\") if content else ""
    return f'[{len(content)} x i8] c"{escaped}"'


def _launcher(where: MemoryMap, segments: list[tuple[int, bytes]], stack_bytes: int) -> str:
    size, flags = where.engine_pages * ENGINE_PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
    constants = (f"@segment{at} = private constant {_constant(content)}\n" for at, content in segments)
    copies = (
        f"%to{at} = getelementptr i8, ptr %memory, i64 {at}\n"
        f"call void @llvm.memcpy(ptr %to{at}, ptr @segment{at}, i64 {len(content)}, i1 false)"
        for at, content in segments
    )
    return "".join(constants) + _LAUNCHER.format(
        attributes=ATTRIBUTES,
        copies="\n".join(copies),
        no_room=_constant(_NO_ROOM),
        no_room_bytes=len(_NO_ROOM),
        protection=mmap.PROT_READ | mmap.PROT_WRITE,
        flags=flags,
        fixed_flags=flags | _MAP_FIXED,
        small_pages=getattr(mmap, "MADV_NOHUGEPAGE", mmap.MADV_NORMAL),
        huge_pages=getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL),
        size=size,
        margin=MARGIN_BYTES,
        mapped=size + 2 * MARGIN_BYTES,
        stack_bytes=stack_bytes,
        thread_bytes=stack_bytes + _SPARE_STACK_BYTES,
        stack_limit=PRIVATE["stack_limit"],
        memory_end=PRIVATE["memory_end"],
    )


def _link(object_file: bytes) -> bytes:
    linker = os.environ.get("CC", "").split() or ["cc"]
    # Loading libm, which few programs need, would add half to the memory of a small one.
    trimming = ["-s", "-Wl,--as-needed"] if sys.platform == "linux" else []
    with tempfile.TemporaryDirectory(prefix="cinbox-") as folder:
        given, made = os.path.join(folder, "program.o"), os.path.join(folder, "program")
        with open(given, "wb") as file:
            file.write(object_file)
        try:
            done = subprocess.run([*linker, *trimming, "-o", made, given, "-pthread", "-lm"], capture_output=True)
        except OSError as error:
            hint = "install a C compiler such as gcc or clang, or name one in CC"
            raise Error(f"Cannot run '{linker[0]}' to link the executable: {error.strerror}", hint=hint) from None
        if done.returncode or not os.path.exists(made):
            raise Error(f"'{linker[0]}' could not link the executable\n{done.stderr.decode(errors='replace')}".strip())
        with open(made, "rb") as file:
            return file.read()
