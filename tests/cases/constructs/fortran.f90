! Fortran's spellings of the queries, with either size of integer, and its work-sharing and I/O inside a share.
program fortran
    use omp_lib
    implicit none
    integer :: step, quick, missing, team, procs, visits, settings(10)
    character(16) :: text
    common /state/ visits
    !$omp threadprivate(/state/)

    quick = 2000
    call get_environment_variable("QUICK_CALLS", text, status=missing)
    if (missing == 0) read (text, *) quick
    team = omp_get_max_threads()
    procs = omp_get_num_procs()
    settings = inherited()
    do step = 1, quick + 4
        call region(step)
    end do
    print "(a)", "ok"

contains

    subroutine region(step)
        integer, intent(in) :: step
        integer :: i, total, squares(40), seen(0:63)
        total = 0
        seen = 0
        !$omp parallel
        if (step == 1) visits = 0
        visits = visits + omp_get_thread_num()
        seen(omp_get_thread_num()) = 1
        if (step > quick) then
            call check_queries(int(omp_get_thread_num()), step)
            !$omp do schedule(dynamic, 3)
            do i = 1, 40
                squares(i) = i
            end do
            !$omp workshare
            squares = squares*squares
            !$omp end workshare
            !$omp do schedule(guided) reduction(+:total)
            do i = 40, 1, -1
                total = total + squares(i)
            end do
            if (total /= 22140) error stop "loops"
        end if
        !$omp end parallel
        if (sum(seen) /= team) error stop "thread numbers"
    end subroutine

    function inherited() result(values)
        integer :: values(10)
        values = [omp_get_max_active_levels(), omp_get_thread_limit(), omp_get_proc_bind(), &
                  omp_get_default_device(), omp_get_team_num(), omp_get_num_teams(), omp_get_num_places(), &
                  omp_get_max_task_priority(), merge(1_4, 0_4, [omp_get_nested(), omp_get_cancellation()])]
    end function

    subroutine check_queries(me, step)
        integer, intent(in) :: me, step
        integer :: again
        character(8) :: digits
        if (visits /= me*step) error stop "threadprivate"
        if (any([omp_get_num_threads() /= team, omp_get_max_threads() /= team])) error stop "team"
        if (any([.not. omp_in_parallel(), omp_get_dynamic()])) error stop "in_parallel"
        if (any([omp_get_level() /= 1, omp_get_active_level() /= 1])) error stop "level"
        if (omp_get_ancestor_thread_num(1) /= me) error stop "ancestor"
        if (any([omp_get_team_size(1) /= team, omp_get_team_size(2) /= -1])) error stop "team_size"
        if (any([omp_get_num_procs() /= procs, omp_get_wtime() <= 0])) error stop "num_procs"
        if (any(inherited() /= settings)) error stop "settings"
        write (digits, "(i8)") me
        read (digits, *) again
        if (again /= me) error stop "internal file"
    end subroutine

end program
