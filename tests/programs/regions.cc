// OpenMP regions of several shapes. A comment on each names the function that opens it.
#include <omp.h>

#include "spin.h"

#define APART __attribute__((noinline))
#define NO_JUMP() __asm__ volatile("")

namespace grid {

APART void compute(double seconds) {
    spin(seconds);
}

APART void shared_kernel(double seconds) {
#pragma omp parallel num_threads(3) // shared_kernel
    {
        compute(omp_get_thread_num() ? seconds : 0.02);
        NO_JUMP();
    }
    NO_JUMP();
}

APART void short_caller() {
    shared_kernel(0.02);
    NO_JUMP();
}

APART void long_caller() {
    shared_kernel(0.1);
    NO_JUMP();
}

APART void inner() {
#pragma omp parallel num_threads(2) // inner
    {
        compute(0.06);
        NO_JUMP();
    }
    NO_JUMP();
}

APART void outer() {
#pragma omp parallel num_threads(2) // outer
    {
        inner();
        NO_JUMP();
    }
    NO_JUMP();
}

APART void tasks() {
#pragma omp parallel num_threads(2) // tasks
#pragma omp single
    for (int i = 0; i < 12; i++) {
#pragma omp task
        {
            compute(0.01);
            NO_JUMP();
        }
    }
    NO_JUMP();
}

APART void only_a_worker() {
#pragma omp parallel num_threads(2) // only_a_worker
    if (omp_get_thread_num() == 1) {
        compute(0.3);
        NO_JUMP();
    }
    NO_JUMP();
}

} // namespace grid

int main() {
    omp_set_max_active_levels(2);
    grid::only_a_worker();
    for (int i = 0; i < 2; i++) {
        grid::short_caller();
        grid::long_caller();
    }
    grid::outer();
    grid::tasks();
}
