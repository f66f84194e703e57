#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/config/ini.h"
#include "tests/helpers/unit.h"

static char seen[8192], error[256];

static const char *record(void *context, const char *section, const char *key, const char *value)
{
    (void)context;
    if (strcmp(value, "bad") == 0)
        return "expected good";
    snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "%s.%s=%s|", section, key, value);
    return NULL;
}

static int read_bytes(const char *bytes, size_t size)
{
    int fd = memfd_create("ini", 0);
    assert_int_equal(write(fd, bytes, size), size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    seen[0] = error[0] = '\0';
    int result = regul_ini_read(path, record, NULL, error, sizeof error);
    close(fd);
    return result;
}

static int read_text(const char *text)
{
    return read_bytes(text, strlen(text));
}

static void every_spelling_reads_the_same(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "[run]\nmin-gain = 0.5\npath = /A b\n",
        "\xef\xbb\xbf[run]\r\nmin-gain=0.5\r\npath=/A b",
        "[run]\rmin-gain = 0.5\rpath = /A b\r",
        "# note\n\n [ RUN ] ; note\n\tMin_Gain\t=\t0.5 # note\n  PATH: \"/A b\"  \n",
        "[Run]\nmin gain\xc2\xa0=\xc2\xa0'0.5'\npath = /A b ; note\n",
    };
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        assert_int_equal(read_text(spellings[i]), 0);
        assert_string_equal(seen, "run.min-gain=0.5|run.path=/A b|");
    }
}

static void the_first_mistake_is_named_and_good_lines_count(void **state)
{
    (void)state;
    assert_int_equal(read_text("a = 1\r\n\r\nb = bad\r\nnonsense\r\nc = 3\r\n"), -EINVAL);
    assert_non_null(strstr(error, ":3: 'b = bad': expected good"));
    assert_string_equal(seen, ".a=1|.c=3|");
    assert_int_equal(read_text("a = \"b #c\"\n"), -EINVAL);
    assert_non_null(strstr(error, "the quote is not closed"));
    assert_int_equal(read_text("[open\nb = bad\n"), -EINVAL);
    assert_non_null(strstr(error, ":1: expected '[section]' or 'name = value'"));
}

static void a_long_line_is_whole_or_refused(void **state)
{
    (void)state;
    char text[2 * REGUL_INI_MAX_LINE_BYTES];
    snprintf(text, sizeof text, "a=%0*d\n", REGUL_INI_MAX_LINE_BYTES - 2, 7);
    assert_int_equal(read_text(text), 0);
    assert_int_equal(strlen(seen), REGUL_INI_MAX_LINE_BYTES + 2);
    snprintf(text, sizeof text, "a=%0*d\nb=2\n", REGUL_INI_MAX_LINE_BYTES, 7);
    assert_int_equal(read_text(text), -EINVAL);
    assert_non_null(strstr(error, ":1: the line is longer"));
    assert_string_equal(seen, ".b=2|");
}

static void what_is_not_a_text_file_is_named(void **state)
{
    (void)state;
    assert_int_equal(read_bytes("\xff\xfe[\0r\0", 6), -EINVAL);
    assert_non_null(strstr(error, "UTF-16"));
    assert_int_equal(regul_ini_read("/no/such/file", record, NULL, error, sizeof error), -ENOENT);
    assert_int_equal(regul_ini_read("/", record, NULL, error, sizeof error), -EISDIR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_reads_the_same),
        cmocka_unit_test(the_first_mistake_is_named_and_good_lines_count),
        cmocka_unit_test(a_long_line_is_whole_or_refused),
        cmocka_unit_test(what_is_not_a_text_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
