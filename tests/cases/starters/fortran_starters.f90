! Calls sixteen of libgomp's entry points that start a region. fortran_reductions.f90 calls the seventeenth.
module starters
    use iso_c_binding
    use omp_lib
    implicit none
    integer(c_int), parameter :: elements = 12
    integer(c_long), parameter :: first = 1, beyond = elements + 1, step = 1, chunk = 2

    abstract interface
        subroutine plain(code, hits, team, flags) bind(c)
            import
            type(c_funptr), value :: code
            integer(c_int) :: hits(*)
            integer(c_int), value :: team, flags
        end subroutine
        subroutine sections(code, hits, team, count, flags) bind(c)
            import
            type(c_funptr), value :: code
            integer(c_int) :: hits(*)
            integer(c_int), value :: team, count, flags
        end subroutine
        subroutine chunked_loop(code, hits, team, first, beyond, step, chunk, flags) bind(c)
            import
            type(c_funptr), value :: code
            integer(c_int) :: hits(*)
            integer(c_int), value :: team, flags
            integer(c_long), value :: first, beyond, step, chunk
        end subroutine
        subroutine runtime_loop(code, hits, team, first, beyond, step, flags) bind(c)
            import
            type(c_funptr), value :: code
            integer(c_int) :: hits(*)
            integer(c_int), value :: team, flags
            integer(c_long), value :: first, beyond, step
        end subroutine
        logical(c_bool) function next_range(from, to) bind(c)
            import
            integer(c_long) :: from, to
        end function
        integer(c_int) function next_number() bind(c)
            import
        end function
        subroutine ending() bind(c)
        end subroutine
    end interface

    ! The old forms take no flags. An extra last argument is harmless on x86-64 and on AArch64.
    procedure(plain), bind(c, name="GOMP_parallel") :: new_plain
    procedure(plain), bind(c, name="GOMP_parallel_start") :: old_plain
    procedure(sections), bind(c, name="GOMP_parallel_sections") :: new_sections
    procedure(sections), bind(c, name="GOMP_parallel_sections_start") :: old_sections
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_static") :: new_static
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_static_start") :: old_static
    procedure(next_range), bind(c, name="GOMP_loop_static_next") :: next_static
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_dynamic") :: new_dynamic
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_dynamic_start") :: old_dynamic
    procedure(next_range), bind(c, name="GOMP_loop_dynamic_next") :: next_dynamic
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_guided") :: new_guided
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_guided_start") :: old_guided
    procedure(next_range), bind(c, name="GOMP_loop_guided_next") :: next_guided
    procedure(runtime_loop), bind(c, name="GOMP_parallel_loop_runtime") :: new_runtime
    procedure(runtime_loop), bind(c, name="GOMP_parallel_loop_runtime_start") :: old_runtime
    procedure(next_range), bind(c, name="GOMP_loop_runtime_next") :: next_runtime
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_nonmonotonic_dynamic") :: new_any_dynamic
    procedure(next_range), bind(c, name="GOMP_loop_nonmonotonic_dynamic_next") :: next_any_dynamic
    procedure(chunked_loop), bind(c, name="GOMP_parallel_loop_nonmonotonic_guided") :: new_any_guided
    procedure(next_range), bind(c, name="GOMP_loop_nonmonotonic_guided_next") :: next_any_guided
    procedure(runtime_loop), bind(c, name="GOMP_parallel_loop_nonmonotonic_runtime") :: new_any_runtime
    procedure(next_range), bind(c, name="GOMP_loop_nonmonotonic_runtime_next") :: next_any_runtime
    procedure(runtime_loop), bind(c, name="GOMP_parallel_loop_maybe_nonmonotonic_runtime") :: new_maybe
    procedure(next_range), bind(c, name="GOMP_loop_maybe_nonmonotonic_runtime_next") :: next_maybe
    procedure(next_number), bind(c, name="GOMP_sections_next") :: next_section
    procedure(ending), bind(c, name="GOMP_parallel_end") :: end_region
    procedure(ending), bind(c, name="GOMP_loop_end_nowait") :: end_loop
    procedure(ending), bind(c, name="GOMP_sections_end_nowait") :: end_sections
    procedure(next_range), pointer :: next

contains

    subroutine plain_body(hits) bind(c)
        integer(c_int) :: hits(elements)
        associate (mine => hits(1 + omp_get_thread_num()::omp_get_num_threads()))
            mine = mine + 1
        end associate
    end subroutine

    subroutine sections_body(hits) bind(c)
        integer(c_int) :: hits(elements), section
        do
            section = next_section()
            if (section == 0) exit
            hits(section) = hits(section) + 1
        end do
        call end_sections()
    end subroutine

    subroutine loop_body(hits) bind(c)
        integer(c_int) :: hits(elements)
        integer(c_long) :: from, to
        do while (next(from, to))
            hits(from:to - 1) = hits(from:to - 1) + 1
        end do
        call end_loop()
    end subroutine

    subroutine run_loop(hits, its_next, old, chunked, unchunked)
        integer(c_int) :: hits(elements)
        procedure(next_range) :: its_next
        logical :: old
        procedure(chunked_loop), optional :: chunked
        procedure(runtime_loop), optional :: unchunked
        next => its_next
        if (present(chunked)) call chunked(c_funloc(loop_body), hits, 0, first, beyond, step, chunk, 0)
        if (present(unchunked)) call unchunked(c_funloc(loop_body), hits, 0, first, beyond, step, 0)
        if (old) call loop_body(hits)
        if (old) call end_region()
    end subroutine

end module

program fortran_starters
    use starters
    implicit none
    integer(c_int) :: hits(elements), round

    do round = 1, 200
        hits = 0
        call new_plain(c_funloc(plain_body), hits, 0, 0)
        call old_plain(c_funloc(plain_body), hits, 0, 0)
        call plain_body(hits)
        call end_region()
        call new_sections(c_funloc(sections_body), hits, 0, elements, 0)
        call old_sections(c_funloc(sections_body), hits, 0, elements, 0)
        call sections_body(hits)
        call end_region()
        call run_loop(hits, next_static, .false., chunked=new_static)
        call run_loop(hits, next_dynamic, .false., chunked=new_dynamic)
        call run_loop(hits, next_guided, .false., chunked=new_guided)
        call run_loop(hits, next_runtime, .false., unchunked=new_runtime)
        call run_loop(hits, next_any_dynamic, .false., chunked=new_any_dynamic)
        call run_loop(hits, next_any_guided, .false., chunked=new_any_guided)
        call run_loop(hits, next_any_runtime, .false., unchunked=new_any_runtime)
        call run_loop(hits, next_maybe, .false., unchunked=new_maybe)
        call run_loop(hits, next_static, .true., chunked=old_static)
        call run_loop(hits, next_dynamic, .true., chunked=old_dynamic)
        call run_loop(hits, next_guided, .true., chunked=old_guided)
        call run_loop(hits, next_runtime, .true., unchunked=old_runtime)
        if (any(hits /= 16)) error stop "an element was missed or counted twice"
    end do
    print "(a)", "ok"
end program
