/* An assembler macro that defines the C string NAME as the contents of FILES in FOLDER, one after another.
 * The compiler does not list these files as dependencies, so a rule in mk/ must. */
.macro embed name, folder, files:vararg
    .section .rodata
    .globl \name
    .hidden \name
\name:
    .irp file, \files
    .incbin "\folder/\file"
    .endr
    .byte 0
.endm

    .section .note.GNU-stack, "", %progbits
