#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/output/short_name.h"
#include "tests/helpers/unit.h"

static void check(const char *const (*cases)[2], size_t count, const char *object)
{
    for (size_t i = 0; i < count; i++)
        assert_string_equal(short_name(cases[i][0], object).text, cases[i][1]);
}

static void outlined_functions_are_named_after_their_parent(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"relax._omp_fn.3", "relax"},
        {"relax.omp_outlined_debug__", "relax"},
        {"gemm_omp_driver_v2.extracted", "gemm_omp_driver_v2"},
        {"mkl_lapack_dlaed0.DIR.OMP.PARALLEL.23", "mkl_lapack_dlaed0"},
        {"L_relax_grid_41__par_region0_2_0", "relax_grid"},
        {"__grid_MOD_smooth._omp_fn.0", "grid::smooth"},
        {"_QMgridPsmooth..omp_par", "grid::smooth"},
        {"_QQmain..omp_par", "main"},
        {"solve@@VERSION_1", "solve"},
        {".omp_outlined..4", ""},
    };
    check(cases, REGUL_COUNT(cases), "a.out");
}

static void templates_lose_their_arguments(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"_ZN8LightGBM23ParallelPartitionRunnerIiLb1EE3RunILb0EEEii._omp_fn.0",
         "LightGBM::ParallelPartitionRunner::Run"},
        {"_ZNK8LightGBM4GBDT17SaveModelToStringB5cxx11Eiii._omp_fn.0", "LightGBM::GBDT::SaveModelToString"},
        {"_ZN12_GLOBAL__N_11fIiEEvT_", "f"},
        {"_ZNK6Kokkos4Impl11ParallelForIN3app5RelaxEiE7executeEv",
         "Kokkos::Impl::ParallelFor<Relax>::execute"},
        {"_ZN4MeshltIiEEbT_", "Mesh::operator<"},
        {"_ZN4MeshclEv", "Mesh::operator()"},
        {"_ZN4MeshrsEi", "Mesh::operator>>"},
        {"_ZN4MeshcviEv", "Mesh::operator int"},
    };
    check(cases, REGUL_COUNT(cases), "a.out");
}

/* From PyTorch: invoke_parallel runs a lambda of parallel_for, which runs the kernel's. */
#define NESTED_LAMBDAS                                                                                       \
    "_ZN2at8internal15invoke_parallelIZNS_12parallel_forIZNS_6native12_GLOBAL__N_127nll_loss_backward_out_"  \
    "frameIflEEvRKNS_6TensorES8_S8_S8_S8_llS8_EUlllE0_EEvlllRKT_EUlllE_EEvlllSC_"

static void lambdas_are_named_after_the_enclosing_function(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {NESTED_LAMBDAS "._omp_fn.0", "at::native::nll_loss_backward_out_frame"},
        {"_ZZN4Mesh5relaxEvENKUliE_clEi._omp_fn.0", "Mesh::relax"},
        {"_Z6forallIZ4mainE3$_0EviT_.omp_outlined", "main"},
    };
    check(cases, REGUL_COUNT(cases), "a.out");

    char too_long[2000] = NESTED_LAMBDAS;
    memset(strchr(too_long, '\0'), 'l', 1500);
    assert_non_null(strstr(short_name(too_long, "a.out").text, "native::nll_loss_backward_out_frame"));
}

static void cython_names_are_those_in_the_source(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"__pyx_pf_7sklearn_8ensemble_9splitting_8Splitter_4find_node_split._omp_fn.0",
         "Splitter.find_node_split"},
        {"__pyx_pf_7sklearn_9splitting_8Splitter_2split_indices", "Splitter.split_indices"},
        {"__pyx_pf_7sklearn_9splitting_8Splitter___init__", "Splitter.__init__"},
        {"__pyx_pf_7sklearn_9splitting_4find_best", "splitting.find_best"},
        {"__pyx_pw_7sklearn_9splitting_3sum_all", "splitting.sum_all"},
        {"__pyx_pf_9splitting_first", "splitting.first"},
        {"__pyx_f_7sklearn_8_binning__map_col_to_bins._omp_fn.0", "_binning._map_col_to_bins"},
        {"__pyx_fuse_0__pyx_f_7sklearn_6common__inertia._omp_fn.0", "common._inertia"},
        {"__pyx_fuse_1_0__pyx_f_7sklearn_6common__inertia", "common._inertia"},
        {"_ZL36__pyx_f_7sklearn_5_base_4Base_reducel._omp_fn.0", "Base.reduce"},
        {"__pyx_memoryview_copy", "__pyx_memoryview_copy"},
    };
    check(cases, REGUL_COUNT(cases), "/site/splitting.cpython-312-x86_64-linux-gnu.so");
}

static void truncated_symbols_are_safe(void **state)
{
    (void)state;
    static const char *const symbols[] = {NESTED_LAMBDAS, "__pyx_fuse_1_0__pyx_pf_7sklearn_6common_2f",
                                          "_QMgridPsmooth", "L_f_1__par_loop"};
    for (size_t i = 0; i < REGUL_COUNT(symbols); i++)
        for (size_t length = 0; length < strlen(symbols[i]); length++) {
            char *start = strndup(symbols[i], length);
            assert_in_range(strlen(short_name(start, "").text), 0, length + 10);
            free(start);
        }
}

static void outer_namespaces_make_room_first(void **state)
{
    (void)state;
    assert_string_equal(short_name_fit("physics::Grid::relax", 20).text, "physics::Grid::relax");
    assert_string_equal(short_name_fit("physics::Grid::relax", 19).text, "Grid::relax");
    assert_string_equal(short_name_fit("physics::relax_all_cells", 9).text, "rel...lls");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outlined_functions_are_named_after_their_parent),
        cmocka_unit_test(templates_lose_their_arguments),
        cmocka_unit_test(lambdas_are_named_after_the_enclosing_function),
        cmocka_unit_test(cython_names_are_those_in_the_source),
        cmocka_unit_test(truncated_symbols_are_safe),
        cmocka_unit_test(outer_namespaces_make_room_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
