! One statement allocates two arrays, of which the second is four times as large.
program one_line
  real(8), allocatable, volatile :: small(:), large(:)
  allocate(small(2**18), large(2**20))
  small = 1
  large = 2
end program
