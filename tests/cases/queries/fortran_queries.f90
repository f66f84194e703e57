! The queries that carry leaves to the runtime, called from Fortran, give the same answer in a thread as outside.
program fortran_queries
    use omp_lib
    implicit none
    integer :: step, quick, missing, expected(140)
    character(16) :: text

    quick = 2000
    call get_environment_variable("QUICK_CALLS", text, status=missing)
    if (missing == 0) read (text, *) quick
    do step = 1, quick + 4
        if (step > quick) then
            call omp_set_schedule(omp_sched_guided, step)
            expected = answers()
        end if
        !$omp parallel
        if (step > quick) then
            if (any(answers() /= expected)) error stop "queries"
        end if
        !$omp end parallel
    end do
    print "(a)", "ok"

contains

    recursive function answers() result(values)
        integer :: values(140), chunk
        integer(omp_sched_kind) :: kind
        character(64) :: format
        values = 0
        call omp_get_schedule(kind, chunk)
        values(1:12) = [int(kind), chunk, int([omp_get_supported_active_levels(), omp_get_place_num(), &
                        omp_get_place_num_procs(0), omp_get_partition_num_places(), omp_get_num_devices(), &
                        omp_get_device_num() + omp_get_initial_device(), omp_get_affinity_format(format), &
                        omp_get_max_teams() + omp_get_teams_thread_limit()]), &
                        int(omp_get_default_allocator()), merge(1, 0, omp_get_wtick() > 0)]
        call omp_get_place_proc_ids(0, values(13:76))
        call omp_get_partition_place_nums(values(77:140))
    end function

end program
