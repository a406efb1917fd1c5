/* Stands for stack_copy.c in a build that had no clang or no libbpf. */
#include "capture/bpf/stack_copy.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *stack_copy_check(const struct kernel_support *support) {
    return error_new("this sonde was built without clang and libbpf");
}

struct stack_copy *stack_copy_create(const struct sampling *sampling, const ring_list *rings,
                                     request_list *requests) {
    return NULL;
}

void stack_copy_destroy(struct stack_copy *copy) {
}

void stack_copy_connect(struct stack_copy *copy, struct perf_layout *layout, drain_feeds *feeds) {
}
