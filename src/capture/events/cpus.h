/* Sets of CPUs, as ascending lists of their numbers. Each function appends to `ret`. */
#pragma once
#include <stdbool.h>

#include "base/vec.h"

/* Reads the kernel's notation, "0-3,8". False if `text` is not that. */
bool cpus_parse(const char *text, u32_list *ret);
void cpus_online(u32_list *ret);
/* Those that this process may run on now. */
void cpus_allowed(u32_list *ret);
/* Those that it could widen its affinity to: its cpuset. */
void cpus_reachable(u32_list *ret);
bool cpus_contain(const u32_list *cpus, uint32_t cpu);
