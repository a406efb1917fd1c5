/* Stands for python_bpf.c in a build that had no clang or no libbpf. */
#include "capture/bpf/python_bpf.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *python_bpf_create(uint32_t attr, struct python_bpf **ret) {
    return error_new("this sonde was built without clang and libbpf");
}

void python_bpf_destroy(struct python_bpf *bpf) {
}

struct drain_feed *python_bpf_feed(struct python_bpf *bpf) {
    return NULL;
}

bool python_bpf_attach(struct python_bpf *bpf, int event_fd) {
    return false;
}

struct error *python_bpf_load(struct python_bpf *bpf) {
    return NULL;
}

bool python_bpf_add(struct python_bpf *bpf, int32_t pid, const struct python_target *target) {
    return false;
}
