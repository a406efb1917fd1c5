! As kernels.c. Those that main.c calls take their arrays by address and their size by value.
module kernels
  use iso_c_binding
  implicit none
contains
  subroutine f_nest(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n, n), b(n, n)
    integer :: i, j
    do i = 1, n
      do j = 1, n
        a(i, j) = 0.5d0 * a(i, j) + b(i, j)
      end do
    end do
  end subroutine

  subroutine f_nest_mended(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n, n), b(n, n)
    integer :: i, j
    do j = 1, n
      do i = 1, n
        a(i, j) = 0.5d0 * a(i, j) + b(i, j)
      end do
    end do
  end subroutine

  subroutine f_cube(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n, n, n), b(n, n, n)
    integer :: i, j, k
    do i = 2, n - 1
      do j = 2, n - 1
        do k = 2, n - 1
          a(i, j, k) = b(i - 1, j, k) + b(i + 1, j, k) + b(i, j - 1, k) + b(i, j, k + 1)
        end do
      end do
    end do
  end subroutine

  subroutine f_cube_mended(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n, n, n), b(n, n, n)
    integer :: i, j, k
    do k = 2, n - 1
      do j = 2, n - 1
        do i = 2, n - 1
          a(i, j, k) = b(i - 1, j, k) + b(i + 1, j, k) + b(i, j - 1, k) + b(i, j, k + 1)
        end do
      end do
    end do
  end subroutine

  subroutine f_row_sums(sums, a, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: sums(n), a(n, n)
    integer :: i
    do i = 1, n
      sums(i) = sum(a(i, :))
    end do
  end subroutine

  subroutine f_row_sums_mended(sums, a, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: sums(n), a(n, n)
    integer :: j
    sums = 0
    do j = 1, n
      sums = sums + a(:, j)
    end do
  end subroutine

  subroutine f_gather(a, b, places, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n), b(0:*)
    integer(c_int) :: places(n)
    a = a + 2 * b(places)
  end subroutine

  subroutine f_gather_mended(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n), b(n)
    a = a + 2 * b
  end subroutine

  subroutine f_state(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n), b(n)
    a = b / (b + 2) + 1 / (b + 3)
  end subroutine

  subroutine f_state_mended(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n), b(n)
    a = (b * (b + 3) + b + 2) / ((b + 2) * (b + 3))
  end subroutine

  subroutine f_norm(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a, b(n)
    a = sum(b * b)
  end subroutine

  subroutine f_norm_mended(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a, b(n), total
    integer :: i
    total = 0
    !$omp simd reduction(+:total)
    do i = 1, n
      total = total + b(i) * b(i)
    end do
    a = total
  end subroutine

  subroutine f_triad(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n), b(n)
    a = 0.5d0 * a + 3 * b
  end subroutine

  subroutine f_jacobi(a, b, n) bind(c)
    integer(c_int), value :: n
    real(c_double) :: a(n, n), b(n, n)
    a(2:n-1, 2:n-1) = 0.25d0 * (b(1:n-2, 2:n-1) + b(3:n, 2:n-1) + b(2:n-1, 1:n-2) + b(2:n-1, 3:n))
  end subroutine

  subroutine f_shaped(a, b)
    real(c_double) :: a(:, :), b(:, :)
    a = 0.5d0 * a + b * b
  end subroutine

  subroutine f_shaped_nest(a, b)
    real(c_double) :: a(:, :), b(:, :)
    integer :: i, j
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        a(i, j) = 0.5d0 * a(i, j) + b(i, j) * b(i, j)
      end do
    end do
  end subroutine

  subroutine f_shaped_nest_mended(a, b)
    real(c_double) :: a(:, :), b(:, :)
    integer :: i, j
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        a(i, j) = 0.5d0 * a(i, j) + b(i, j) * b(i, j)
      end do
    end do
  end subroutine

  ! Through a pointer, so that the compiler cannot see the arrays' shapes.
  subroutine f_with_shapes(which, a, b, n) bind(c)
    integer(c_int), value :: which, n
    real(c_double) :: a(n, n), b(n, n)
    procedure(f_shaped), pointer :: kernel
    kernel => f_shaped
    if (which == 1) kernel => f_shaped_nest
    if (which == 2) kernel => f_shaped_nest_mended
    call kernel(a, b)
  end subroutine
end module
