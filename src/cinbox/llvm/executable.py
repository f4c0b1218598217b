"""Makes an executable: `main` maps and fills the memory, and runs the entry on a thread with a deep stack."""

from __future__ import annotations

from ..abi.layout import ENGINE_PAGE, MemoryMap
from ..abi.native import MARGIN_BYTES, PRIVATE
from .launching import SPARE_STACK_BYTES, constant, filling_function, link, memory_functions
from .module import ATTRIBUTES, ModuleWriter
from .toolchain import compile_object, host_triple

_NO_ROOM = b"error: Cannot reserve address space for the program's memory; raise `ulimit -v`\n"

_LAUNCHER = """
@word_count = internal global i64 0
@words = internal global ptr null
@no_room = private constant {no_room}

declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

define internal i64 @cinbox_word_count(ptr %memory) nounwind {{
  %count = load i64, ptr @word_count
  ret i64 %count
}}

define internal i64 @cinbox_word(ptr %memory, i64 %number, ptr %to, i64 %room) nounwind {{
  %words = load ptr, ptr @words
  %word.at = getelementptr ptr, ptr %words, i64 %number
  %word = load ptr, ptr %word.at
  %length = call i64 @strlen(ptr %word)
  %count = call i64 @llvm.umin(i64 %length, i64 %room)
  call void @llvm.memcpy(ptr %to, ptr %word, i64 %count, i1 false)
  ret i64 %length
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
  %pages = call ptr @cinbox_map(i64 {mapped})
  %is_mapped = icmp ne ptr %pages, null
  br i1 %is_mapped, label %fill, label %refuse
fill:
  %memory = getelementptr i8, ptr %pages, i64 {margin}
  call void @fill(ptr %memory)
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
    text = writer.write() + memory_functions() + filling_function("fill", segments) + _launcher(where, stack_bytes)
    return link(compile_object(text, host_triple(), cpu), "executable")


def _launcher(where: MemoryMap, stack_bytes: int) -> str:
    size = where.engine_pages * ENGINE_PAGE
    return _LAUNCHER.format(
        attributes=ATTRIBUTES,
        no_room=constant(_NO_ROOM),
        no_room_bytes=len(_NO_ROOM),
        size=size,
        margin=MARGIN_BYTES,
        mapped=size + 2 * MARGIN_BYTES,
        stack_bytes=stack_bytes,
        thread_bytes=stack_bytes + SPARE_STACK_BYTES,
        stack_limit=PRIVATE["stack_limit"],
        memory_end=PRIVATE["memory_end"],
    )
