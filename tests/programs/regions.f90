! One OpenMP region, in a module's procedure.
module grid
contains
    subroutine relax(a)
        real(8) :: a(:)
        integer :: i, k
        !$omp parallel do private(k)
        do i = 1, size(a)
            do k = 1, 2000
                a(i) = 1 / (a(i) + 1)
            end do
        end do
    end subroutine
end module

program regions
    use grid
    real(8) :: a(20000) = 0
    call relax(a)
    print *, a(1)
end program
