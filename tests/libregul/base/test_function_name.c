#include "libregul/base/function_name.h"
#include "tests/helpers/unit.h"

static void names_have_no_parameters_and_no_return_type(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"relax._omp_fn.3", "relax"},
        {"__grid_MOD_smooth", "grid::smooth"},
        {"_ZSt3minImERKT_S2_S2_", "std::min<unsigned long>"},
        {"_ZN12_GLOBAL__N_11fIiEEvT_", "(anonymous namespace)::f<int>"},
        {"_ZN4MeshltIiEEbT_", "Mesh::operator< <int>"},
        {"_ZN4MeshcviEv", "Mesh::operator int"},
        {"_Znwm", "operator new"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char name[100];
        regul_function_name(cases[i][0], name, sizeof name);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_have_no_parameters_and_no_return_type)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
