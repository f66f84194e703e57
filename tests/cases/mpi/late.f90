! Rank 1 is late for a message and for a reduction. BINDING is 1 for mpif.h, 2 for mpi and 3 for mpi_f08.
module waits
#if BINDING == 2
  use mpi
#elif BINDING == 3
  use mpi_f08
#endif
  use iso_c_binding
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end function
  end interface
  integer :: rank, error
contains
  subroutine line_up()
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (rank == 1) error = usleep(300000)
  end subroutine

  subroutine late_sender()
#if BINDING == 3
    type(MPI_Request) :: request
#else
    integer :: request
#endif
    integer, asynchronous :: number
    number = 7 * rank
    if (rank == 1) call MPI_Isend(number, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, error)
    if (rank == 0) call MPI_Irecv(number, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (number /= 7) error stop
  end subroutine

  subroutine wait_at_nxn()
    integer :: total
    total = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (total /= 3) error stop
  end subroutine
end module

program late
  use waits
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call line_up()
  call late_sender()
  call line_up()
  call wait_at_nxn()
  call MPI_Finalize(error)
end program
