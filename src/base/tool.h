/* Runs a program that is not ours, such as objdump, to read what it prints. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

/* Finds `argv[0]` on the PATH, gives it `input_fd` to read, and appends its output, which is in no
 * other language than English. Its status and its complaints are dropped, so the caller must check
 * the output. If it is not installed, the error's system_code is ENOENT. */
MUST_CHECK struct error *tool_run(const char *const *argv, int input_fd, struct buffer *ret);
