"""Builds the code that machine/native.py runs: `enter` is the way in, and `stop` the way out after a failure."""

from __future__ import annotations

import marshal

from ..abi.native import MOST_FRAMES, PRIVATE, TRACE, UNCHECKED_CALLS
from .elf import ObjectFile
from .module import ATTRIBUTES, ONE_SECTION
from .toolchain import HOST_CPU, compile_object, host_triple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..abi.native import Image

_SELF_LINKED = ("x86_64",)

# A host call may enter again. The inner entry has its own jump buffer, and shares the stack's limit.
# Only the guest's frames lie below that buffer, so `stop` walks and drops no others.
_ENTER_AND_STOP = f"""
declare i32 @_setjmp(ptr) returns_twice nounwind
declare void @_longjmp(ptr, i32) noreturn nounwind

define i32 @enter(ptr %memory) {ATTRIBUTES} {ONE_SECTION} {{
  %buffer = alloca [64 x i64], align 16
  %escape = getelementptr i8, ptr %memory, i64 {PRIVATE["escape"]}
  %outer = load ptr, ptr %escape
  store ptr %buffer, ptr %escape
  %is_outermost = icmp eq ptr %outer, null
  br i1 %is_outermost, label %limit, label %mark
limit:
  %bytes.at = getelementptr i8, ptr %memory, i64 {PRIVATE["stack_bytes"]}
  %limit.at = getelementptr i8, ptr %memory, i64 {PRIVATE["stack_limit"]}
  %bytes = load i64, ptr %bytes.at
  %here = ptrtoint ptr %buffer to i64
  %lowest = sub i64 %here, %bytes
  store i64 %lowest, ptr %limit.at
  br label %mark
mark:
  %stopped = call i32 @_setjmp(ptr %buffer) returns_twice
  %is_first = icmp eq i32 %stopped, 0
  br i1 %is_first, label %run, label %done
run:
  call fastcc void @entry(ptr %memory) ["deopt"()]
  br label %done
done:
  store ptr %outer, ptr %escape
  ret i32 %stopped
}}

define internal void @stop(ptr %memory) cold noinline noreturn nomerge {ATTRIBUTES} {ONE_SECTION} {{
start:
  %escape = getelementptr i8, ptr %memory, i64 {PRIVATE["escape"]}
  %frames = getelementptr i8, ptr %memory, i64 {PRIVATE["frames"]}
  %trace = getelementptr i8, ptr %memory, i64 {TRACE}
  %buffer = load ptr, ptr %escape
  %own = call ptr @llvm.frameaddress(i32 0)
  br label %walk
walk:
  %frame = phi ptr [%own, %start], [%caller, %walk]
  %count = phi i64 [0, %start], [%more, %walk]
  %caller = load volatile ptr, ptr %frame
  %return.at = getelementptr ptr, ptr %frame, i64 1
  %return = load volatile ptr, ptr %return.at
  %slot = getelementptr ptr, ptr %trace, i64 %count
  store ptr %return, ptr %slot
  %more = add i64 %count, 1
  %is_guest = icmp ult ptr %caller, %buffer
  %has_room = icmp ult i64 %more, {MOST_FRAMES}
  %goes_on = and i1 %is_guest, %has_room
  br i1 %goes_on, label %walk, label %leave
leave:
  store i64 %more, ptr %frames
  call void @_longjmp(ptr %buffer, i32 1)
  unreachable
}}
"""


def build_image(program: str) -> bytes:
    """Compiles a module's text to a marshalled Image, for Linux."""
    architecture = host_triple().partition("-")[0]
    code = compile_object(program + _ENTER_AND_STOP, f"{architecture}-unknown-linux-gnu", HOST_CPU)
    file = ObjectFile(code)
    sites, frame_sizes = file.stack_maps()
    reserve = sum(sorted(frame_sizes)[-UNCHECKED_CALLS:])
    code, imports = file.link() if architecture in _SELF_LINKED else (code, None)
    image: Image = (code, file.offset_of("enter"), imports, sites, reserve)
    return marshal.dumps(image)
