! GCC starts this region by GOMP_parallel_reductions.
program fortran_reductions
    use omp_lib
    implicit none
    integer :: round, total

    do round = 1, 200
        total = 0
        !$omp parallel reduction(task, +:total)
        !$omp task in_reduction(+:total)
        total = total + round
        !$omp end task
        !$omp end parallel
        if (total /= round*omp_get_max_threads()) error stop "the sum"
    end do
    print "(a)", "ok"
end program
