/* The hash function and the hash map. */
#include "libregul/base/hash.h"
#include "libregul/base/map.h"
#include "tests/helpers/unit.h"

static void the_hash_gives_the_published_fnv_1a_values(void **state)
{
    (void)state;
    assert_int_equal(regul_hash_string(""), 0xcbf29ce484222325);
    assert_int_equal(regul_hash_string("foobar"), 0x85944171f73967e8);
    assert_int_equal(regul_hash_bytes(regul_hash_string("foo"), "bar", 3), 0x85944171f73967e8);
}

static void the_map_agrees_with_an_array_through_changes_and_removals(void **state)
{
    (void)state;
    static uint64_t expected[1000];
    struct regul_map map = {0};
    assert_int_equal(regul_map_get(&map, REGUL_KEY(0)), 0);
    for (int step = 0; step < 20000; step++) {
        uint64_t random = regul_hash_bytes(REGUL_HASH_START, &step, sizeof step) >> 16, n = random % 1000;
        expected[n] = random / 1000 % 3;
        assert_true(regul_map_set(&map, REGUL_KEY(n % 10, n / 10 % 10, n / 100), expected[n]));
    }
    size_t count = 0;
    for (int n = 0; n < 1000; n++) {
        assert_int_equal(regul_map_get(&map, REGUL_KEY(n % 10, n / 10 % 10, n / 100)), expected[n]);
        count += expected[n] != 0;
    }
    assert_int_equal(map.count, count);
    regul_map_free(&map);
}

static void *allocate_once(size_t size)
{
    static struct regul_map_slot slots[16];
    return size == sizeof slots ? slots : NULL;
}

static void a_map_whose_allocator_fails_refuses_only_new_keys(void **state)
{
    (void)state;
    struct regul_map map = {.allocate = allocate_once};
    for (int n = 0; n < 8; n++)
        assert_true(regul_map_set(&map, REGUL_KEY(n), 1));
    assert_false(regul_map_reserve(&map));
    assert_false(regul_map_set(&map, REGUL_KEY(8), 1));
    assert_true(regul_map_set(&map, REGUL_KEY(7), 2));
    assert_int_equal(regul_map_get(&map, REGUL_KEY(7)), 2);
    regul_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_gives_the_published_fnv_1a_values),
        cmocka_unit_test(the_map_agrees_with_an_array_through_changes_and_removals),
        cmocka_unit_test(a_map_whose_allocator_fails_refuses_only_new_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
