/* What another process's file descriptor stands for, in words: a path, "pipe:[1234]",
 * "tcp 127.0.0.1:5432", "unix /run/x.sock (listening)". */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Leaves `ret` as it is if the descriptor cannot be read. */
void descriptor_name(int32_t pid, int32_t tid, int fd, char *ret, size_t size);
