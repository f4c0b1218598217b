"""The two functions of a C library that LLVM cannot express: running on another stack, and leaving it at once.

    int cinbox_run_on(void *argument, int (*function)(void *), void *stack, void **saved)

pushes the registers that a callee must keep, stores the stack pointer in `*saved`, and calls the function on `stack`.

    void cinbox_unwind(int result, void *saved)

makes the `cinbox_run_on` that stored that stack pointer return now, so entering needs no `setjmp`.
The frame pointer links the two stacks, so a debugger sees one chain of calls.
"""

from __future__ import annotations

_X86_64 = """
cinbox_run_on:
    .cfi_startproc
    pushq %rbp
    movq %rsp, %rbp
    .cfi_def_cfa %rbp, 16
    .cfi_offset %rbp, -16
    pushq %rbx
    pushq %r12
    pushq %r13
    pushq %r14
    pushq %r15
    movq %rsp, (%rcx)
    andq $-16, %rdx
    movq %rdx, %rsp
    callq *%rsi
    leaq -40(%rbp), %rsp
.Lcinbox_return:
    popq %r15
    popq %r14
    popq %r13
    popq %r12
    popq %rbx
    popq %rbp
    retq
    .cfi_endproc
cinbox_unwind:
    movl %edi, %eax
    movq %rsi, %rsp
    jmp .Lcinbox_return
"""

_ARM64 = """
cinbox_run_on:
    .cfi_startproc
    stp x29, x30, [sp, #-160]!
    mov x29, sp
    .cfi_def_cfa x29, 160
    .cfi_offset x29, -160
    .cfi_offset x30, -152
    stp x19, x20, [sp, #16]
    stp x21, x22, [sp, #32]
    stp x23, x24, [sp, #48]
    stp x25, x26, [sp, #64]
    stp x27, x28, [sp, #80]
    stp d8, d9, [sp, #96]
    stp d10, d11, [sp, #112]
    stp d12, d13, [sp, #128]
    stp d14, d15, [sp, #144]
    str x29, [x3]
    and sp, x2, #-16
    blr x1
    mov x1, x29
cinbox_unwind:
    mov sp, x1
    ldp x19, x20, [sp, #16]
    ldp x21, x22, [sp, #32]
    ldp x23, x24, [sp, #48]
    ldp x25, x26, [sp, #64]
    ldp x27, x28, [sp, #80]
    ldp d8, d9, [sp, #96]
    ldp d10, d11, [sp, #112]
    ldp d12, d13, [sp, #128]
    ldp d14, d15, [sp, #144]
    ldp x29, x30, [sp], #160
    ret
    .cfi_endproc
"""

_BY_ARCHITECTURE = {"x86_64": _X86_64, "aarch64": _ARM64}
_DECLARATIONS = """
declare hidden i32 @cinbox_run_on(ptr, ptr, ptr, ptr) nounwind
declare hidden void @cinbox_unwind(i32, ptr) noreturn nounwind
"""


def stack_functions(triple: str) -> str:
    """LLVM's text for the two functions."""
    names = "cinbox_run_on, cinbox_unwind"
    lines = [".text", ".p2align 4", f".globl {names}", f".hidden {names}"]
    lines += _BY_ARCHITECTURE[triple.partition("-")[0]].strip().split("\n")
    return "".join(f'module asm "{line}"\n' for line in lines) + _DECLARATIONS
