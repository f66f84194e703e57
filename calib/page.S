#include "report/page/embed.inc"

    embed plot_css, calib/page, plot.css
    embed plot_js, calib/page, plot.js
