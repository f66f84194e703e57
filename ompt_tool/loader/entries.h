/* Every runtime entry point that regul wraps. The wrappers, the export list and the hooks all come from
 * these lists. The linker's version script includes this file, so it holds only macros. */
#pragma once

// clang-format off

/* libgomp's loop schedules: X(user, name, its enum loop_kind, whether it takes a chunk size) */
#define GOMP_OLD_SCHEDULES(X, user) \
    X(user, static, LOOP_STATIC, CHUNKED) \
    X(user, dynamic, LOOP_DYNAMIC, CHUNKED) \
    X(user, guided, LOOP_GUIDED, CHUNKED) \
    X(user, runtime, LOOP_RUNTIME, UNCHUNKED)
#define GOMP_SCHEDULES(X, user) \
    GOMP_OLD_SCHEDULES(X, user) \
    X(user, nonmonotonic_dynamic, LOOP_DYNAMIC, CHUNKED) \
    X(user, nonmonotonic_guided, LOOP_GUIDED, CHUNKED) \
    X(user, nonmonotonic_runtime, LOOP_RUNTIME, UNCHUNKED) \
    X(user, maybe_nonmonotonic_runtime, LOOP_RUNTIME, UNCHUNKED)

/* libomp's loop counters: X(user, suffix, type, the signed type of the same size) */
#define KMP_COUNTERS(X, user) \
    X(user, 4, int32_t, int32_t) \
    X(user, 4u, uint32_t, int32_t) \
    X(user, 8, int64_t, int64_t) \
    X(user, 8u, uint64_t, int64_t)

/* Queries that a carried share answers as its master would: X(user, name, the answer with no runtime) */
#define OMP_INHERITED_QUERIES(X, user) \
    X(user, omp_get_nested, 0) \
    X(user, omp_get_max_active_levels, 1) \
    X(user, omp_get_thread_limit, 1) \
    X(user, omp_get_default_device, 0) \
    X(user, omp_get_team_num, 0) \
    X(user, omp_get_num_teams, 1)

#define ENTRY_PARALLEL_LOOP(X, name, kind, chunk) X(GOMP_parallel_loop_##name)
#define ENTRY_OLD_PARALLEL_LOOP(X, name, kind, chunk) X(GOMP_parallel_loop_##name##_start)
#define ENTRY_LOOP(X, name, kind, chunk) \
    X(GOMP_loop_##name##_start) X(GOMP_loop_##name##_next) \
    X(GOMP_loop_ull_##name##_start) X(GOMP_loop_ull_##name##_next)
#define ENTRY_KMP_LOOP(X, suffix, type, step) \
    X(__kmpc_for_static_init_##suffix) X(__kmpc_dispatch_init_##suffix) X(__kmpc_dispatch_next_##suffix)
#define ENTRY_BOTH(X, name, ...) X(name) X(name##_)

/* These find their runtime from the code that they are given, so they serve every copy of libgomp. */
#define ROUTED_ENTRIES(X) \
    X(GOMP_parallel) X(GOMP_parallel_sections) X(GOMP_parallel_reductions) \
    GOMP_SCHEDULES(ENTRY_PARALLEL_LOOP, X)

#define WRAPPED_ENTRIES(X) \
    ROUTED_ENTRIES(X) \
    X(GOMP_parallel_start) X(GOMP_parallel_sections_start) X(GOMP_parallel_end) \
    GOMP_OLD_SCHEDULES(ENTRY_OLD_PARALLEL_LOOP, X) \
    GOMP_SCHEDULES(ENTRY_LOOP, X) \
    X(GOMP_loop_end) X(GOMP_loop_end_nowait) X(GOMP_barrier) \
    X(GOMP_sections_start) X(GOMP_sections_next) X(GOMP_sections_end) X(GOMP_sections_end_nowait) \
    X(GOMP_single_start) X(GOMP_single_copy_start) X(GOMP_single_copy_end) \
    X(GOMP_task) X(GOMP_taskwait) X(GOMP_taskyield) X(GOMP_taskgroup_start) X(GOMP_taskgroup_end) \
    X(__kmpc_fork_call) X(__kmpc_push_num_threads) \
    X(__kmpc_serialized_parallel) X(__kmpc_end_serialized_parallel) \
    KMP_COUNTERS(ENTRY_KMP_LOOP, X) \
    X(__kmpc_for_static_fini) X(__kmpc_dispatch_deinit) X(__kmpc_barrier) \
    X(__kmpc_single) X(__kmpc_end_single) X(__kmpc_copyprivate) \
    X(__kmpc_master) X(__kmpc_end_master) X(__kmpc_masked) X(__kmpc_end_masked) \
    X(__kmpc_reduce) X(__kmpc_end_reduce) X(__kmpc_reduce_nowait) X(__kmpc_end_reduce_nowait) \
    ENTRY_BOTH(X, omp_get_thread_num) ENTRY_BOTH(X, omp_get_num_threads) ENTRY_BOTH(X, omp_in_parallel) \
    ENTRY_BOTH(X, omp_get_level) ENTRY_BOTH(X, omp_get_active_level) \
    ENTRY_BOTH(X, omp_get_ancestor_thread_num) ENTRY_BOTH(X, omp_get_team_size) \
    ENTRY_BOTH(X, omp_get_max_threads) ENTRY_BOTH(X, omp_set_num_threads) \
    ENTRY_BOTH(X, omp_get_dynamic) ENTRY_BOTH(X, omp_set_dynamic) \
    ENTRY_BOTH(X, omp_set_nested) ENTRY_BOTH(X, omp_set_max_active_levels) \
    ENTRY_BOTH(X, omp_get_proc_bind) ENTRY_BOTH(X, omp_get_num_procs) ENTRY_BOTH(X, omp_get_wtime) \
    OMP_INHERITED_QUERIES(ENTRY_BOTH, X)

/* Only some runtimes define these, and programs test for them. So regul does not export its wrappers, and
 * calls reach them through the runtime's hooks alone. */
#define HOOKED_ENTRIES(X) \
    X(GOMP_loop_end_cancel) X(GOMP_sections_end_cancel) \
    X(GOMP_target) X(GOMP_target_ext) X(GOMP_teams_reg) \
    X(__kmpc_fork_call_if) X(__kmpc_push_proc_bind) X(__kmpc_fork_teams) X(ompc_set_num_threads)

/* regul calls these, and does not wrap them. */
#define CALLED_ENTRIES(X) \
    X(omp_get_schedule) X(omp_get_num_places) X(kmp_get_blocktime) X(kmp_set_blocktime) \
    X(GOMP_barrier_cancel) X(omp_get_place_num_procs) X(omp_get_place_proc_ids) \
    X(__kmpc_global_thread_num) X(__kmpc_critical) X(__kmpc_end_critical)

// clang-format on
