#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "calib/plot.h"
#include "libregul/base/util.h"
#include "tests/helpers/unit.h"

static void text_cannot_end_the_script_and_nan_is_left_out(void **state)
{
    (void)state;
    json_t *page = plot_page("</script><b>@\xff");
    json_t *chart = plot_chart(plot_section(page, "section"), "chart", "x", PLOT_LINEAR, "y");
    json_t *series = plot_series(chart, "series", PLOT_CURVE, 0);
    plot_point(series, 1, NAN);
    plot_point(series, 2, 3);

    char path[] = "/tmp/regul-plot-XXXXXX";
    static char html[1 << 16];
    close(mkstemp(path));
    int result = plot_write(page, path);
    regul_read_file(path, html, sizeof html);
    unlink(path);
    assert_int_equal(result, 0);
    assert_non_null(strstr(html, "\"\\u003c/script>\\u003cb>@?\""));
    assert_non_null(strstr(html, "\"points\":[[2.0,3.0]]"));
    assert_non_null(strstr(html, "</html>"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(text_cannot_end_the_script_and_nan_is_left_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
