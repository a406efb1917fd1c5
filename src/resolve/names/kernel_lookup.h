/* Asks the running kernel for the function at one address, through a BPF program that prints it
 * with %pS. Having the kernel print all of /proc/kallsyms costs more than the rest of a short
 * recording. The program is attached to nothing, and goes when its descriptor is closed. */
#pragma once
#include "object/function.h"

struct kernel_lookup;

/* NULL without CAP_BPF and CAP_PERFMON, or before Linux 5.13. */
struct kernel_lookup *kernel_lookup_create(void);
/* Accepts NULL. */
void kernel_lookup_destroy(struct kernel_lookup *lookup);

/* The name is valid until the next call. */
bool kernel_lookup_find(struct kernel_lookup *lookup, uint64_t addr, struct function *ret);
