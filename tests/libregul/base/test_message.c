#include "libregul/base/message.h"
#include "tests/helpers/unit.h"

static void keeps_text_and_drops_controls(void **state)
{
    (void)state;
    char text[] = "caf\xc3\xa9 \xe6\x97\xa5 \x1b[2J\n\x7f \xc2\x9b \xff \xe2\x80\xae \xe6\x97";
    assert_string_equal(regul_printable(text), "caf\xc3\xa9 \xe6\x97\xa5 ?[2J?? ?? ? ??? ??");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_text_and_drops_controls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
