/* The routines of cpu.h that C cannot express. */

#define BEGIN(name) .globl name; .hidden name; .type name, %function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text

#if defined(__x86_64__)

.macro suspend
    .irp register, rbp, r15, r14, r13, r12, rbx
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %rsp, (%rdi)
.endm

.macro resume context
    mov \context, %rsp
    .irp register, rbx, r12, r13, r14, r15, rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
.endm

BEGIN(cpu_switch)
    suspend
    resume %rsi
END(cpu_switch)

BEGIN(cpu_start)
    suspend
    .cfi_undefined rip /* unwinding ends here, whether it follows tables or frame pointers */
    xor %ebp, %ebp
    mov %rsi, %rsp
    mov %rcx, %rdi
    call *%rdx
    resume %rax
END(cpu_start)

BEGIN(cpu_call_with_array)
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    mov %rdi, %r11
    mov %rsi, %rdi
    mov %rdx, %rsi
    test $1, %cl /* an even number of words keeps the stack aligned */
    jz 2f
    push %rax
    jmp 2f
1:  dec %rcx
    push (%r8, %rcx, 8)
2:  cmp $4, %rcx
    jg 1b
    mov (%r8), %rdx
    mov 8(%r8), %rcx
    mov 24(%r8), %r9
    mov 16(%r8), %r8
    and $-16, %rsp /* moves it only if nothing was passed there */
    xor %eax, %eax
    call *%r11
    leave
    .cfi_def_cfa rsp, 8
    ret
END(cpu_call_with_array)

#elif defined(__aarch64__)

.macro each_pair operation
    \operation x19, x20, [sp, 0]
    \operation x21, x22, [sp, 16]
    \operation x23, x24, [sp, 32]
    \operation x25, x26, [sp, 48]
    \operation x27, x28, [sp, 64]
    \operation x29, x30, [sp, 80]
    \operation d8, d9, [sp, 96]
    \operation d10, d11, [sp, 112]
    \operation d12, d13, [sp, 128]
    \operation d14, d15, [sp, 144]
.endm

.macro suspend
    sub sp, sp, 160
    .cfi_adjust_cfa_offset 160
    each_pair stp
    mov x9, sp
    str x9, [x0]
.endm

.macro resume context
    mov sp, \context
    each_pair ldp
    add sp, sp, 160
    .cfi_adjust_cfa_offset -160
    ret
.endm

BEGIN(cpu_switch)
    suspend
    resume x1
END(cpu_switch)

BEGIN(cpu_start)
    suspend
    .cfi_undefined x30 /* unwinding ends here, whether it follows tables or frame pointers */
    mov x29, xzr
    mov sp, x1
    mov x0, x3
    blr x2
    resume x0
END(cpu_start)

BEGIN(cpu_call_with_array)
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov x9, x0
    mov x0, x1
    mov x1, x2
    mov x10, x4
    subs x11, x3, 6
    b.le 2f
    sub x12, sp, x11, lsl 3
    and sp, x12, -16
    add x13, x10, 48
1:  subs x11, x11, 1
    ldr x14, [x13, x11, lsl 3]
    str x14, [sp, x11, lsl 3]
    b.ne 1b
2:  ldp x2, x3, [x10]
    ldp x4, x5, [x10, 16]
    ldp x6, x7, [x10, 32]
    blr x9
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    ret
END(cpu_call_with_array)

#endif

    .section .note.GNU-stack, "", %progbits
