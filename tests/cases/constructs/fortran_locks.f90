! Fortran's spellings of the locks and of the calls that change a setting.
program fortran_locks
    use omp_lib
    implicit none
    integer :: step, quick, missing, team, visits
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest
    character(16) :: text

    quick = 2000
    call get_environment_variable("QUICK_CALLS", text, status=missing)
    if (missing == 0) read (text, *) quick
    team = omp_get_max_threads()
    visits = 0
    call omp_init_lock(lock)
    call omp_init_nest_lock(nest)
    do step = 1, quick + 4
        !$omp parallel
        if (step > quick) call share(int(omp_get_thread_num()))
        !$omp end parallel
    end do
    if (any([visits /= 4*team, omp_get_max_threads() /= team])) error stop "after the region"
    print "(a)", "ok"

contains

    subroutine share(me)
        integer, intent(in) :: me
        call omp_set_num_threads(20 + me)
        if (me == 1) call omp_set_nest_lock(nest)
        !$omp barrier
        if (omp_test_nest_lock(nest) /= merge(2, 0, me == 1)) error stop "nest lock"
        if (omp_get_max_threads() /= 20 + me) error stop "max_threads"
        call omp_set_lock(lock)
        visits = visits + 1
        call omp_unset_lock(lock)
        !$omp barrier
        if (me == 1) call omp_unset_nest_lock(nest)
        if (me == 1) call omp_unset_nest_lock(nest)
    end subroutine

end program
