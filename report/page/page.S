/* The report's page, style and scripts, as strings for document_page.c. */

    .section .rodata
    .globl report_html, report_css, report_js
    .hidden report_html, report_css, report_js
report_html:
    .incbin "report/page/report.html"
    .byte 0
report_css:
    .incbin "report/page/report.css"
    .byte 0
report_js:
    .irp script, base, overview, explorer, heat_map, charts, main
    .incbin "report/page/\script\().js"
    .endr
    .byte 0

    .section .note.GNU-stack, "", %progbits
