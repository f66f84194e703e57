#include "ompt_tool/arch/hook_stubs.h"

    .text
    .globl hook_stubs
    .hidden hook_stubs
    .type hook_stubs, %function
    .balign HOOK_STUB_BYTES
hook_stubs:
    .cfi_startproc
    .set index, 0

#if defined(__x86_64__)

    .rept HOOK_COUNT
    endbr64
    mov $index, %r11d
    .byte 0xe9 /* a jump whose length the assembler need not work out */
    .long .Ldispatch - . - 4
    int3
    .set index, index + 1
    .endr

.Ldispatch:
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    sub $128, %rsp
    .cfi_adjust_cfa_offset 128
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, 16 * \number(%rsp)
    .endr
    mov %r11d, %edi
    call hook_dispatch
    mov %rax, %r11
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \number(%rsp), %xmm\number
    .endr
    add $128, %rsp
    .cfi_adjust_cfa_offset -128
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11

#elif defined(__aarch64__)

    .rept HOOK_COUNT
    hint 34 /* bti c */
    mov w17, index
    b .Ldispatch
    nop
    .set index, index + 1
    .endr

.macro each_pair operation
    \operation x8, x30, [sp, 0]
    \operation x0, x1, [sp, 16]
    \operation x2, x3, [sp, 32]
    \operation x4, x5, [sp, 48]
    \operation x6, x7, [sp, 64]
    \operation q0, q1, [sp, 80]
    \operation q2, q3, [sp, 112]
    \operation q4, q5, [sp, 144]
    \operation q6, q7, [sp, 176]
.endm

.Ldispatch:
    sub sp, sp, 208
    .cfi_adjust_cfa_offset 208
    each_pair stp
    .cfi_rel_offset x30, 8
    mov w0, w17
    bl hook_dispatch
    mov x16, x0
    each_pair ldp
    .cfi_restore x30
    add sp, sp, 208
    .cfi_adjust_cfa_offset -208
    br x16

#endif

    .cfi_endproc
    .size hook_stubs, . - hook_stubs

    .section .note.GNU-stack, "", %progbits
