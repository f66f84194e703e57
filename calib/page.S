/* The plots' page, style and script, as strings for plot.c. */

.macro embed name, file
    .globl \name
    .hidden \name
\name:
    .incbin "\file"
    .byte 0
.endm

    .section .rodata
    embed plot_html, calib/page/plot.html
    embed plot_css, calib/page/plot.css
    embed plot_js, calib/page/plot.js

    .section .note.GNU-stack, "", %progbits
