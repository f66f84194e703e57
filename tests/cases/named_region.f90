! One region, in a module's procedure.
module physics
contains
    subroutine relax(cells)
        real :: cells(64)
        integer :: i
        !$omp parallel do
        do i = 1, 64
            cells(i) = i
        end do
    end subroutine
end module

program main
    use physics
    real :: cells(64)
    call relax(cells)
    print *, sum(cells)
end program
