#include "report/page/embed.inc"

    embed page_html, report/page, page.html
    embed page_css, report/page, chart.css
    embed page_js, report/page, page.js, chart.js
    embed report_css, report/page, report.css
    embed report_js, report/page, base.js, overview.js, explorer.js, heat_map.js, lanes.js, focus.js, jobs.js, timeline.js, speedup.js, main.js
