/* The memory of a running process, which is not stopped. It needs a debugger's permission. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False, with errno set, unless all of it could be read. */
bool remote_read(int32_t pid, uint64_t addr, void *ret, size_t size);
