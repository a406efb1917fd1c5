/* Whole small files, such as those of /proc and /sys, and complete writes. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

/* Appends all that `fd` still holds. Fails with EFBIG past `limit` bytes. */
MUST_CHECK struct error *file_read_fd(int fd, size_t limit, struct buffer *ret);
MUST_CHECK struct error *file_read(const char *path, size_t limit, struct buffer *ret);
/* The trimmed text of the file at the formatted path, to be freed; NULL if it cannot be read. */
PRINTF_LIKE(1, 2) char *file_text(const char *path_format, ...);
/* The number in a file such as a sysctl, or `otherwise`. */
long long file_number(const char *path, long long otherwise);
/* The value on the line "KEY: VALUE" of a text such as /proc/cpuinfo, to be freed; or NULL. */
char *file_field(const char *text, const char *key);

/* False, with errno set, unless every byte was written. An interrupted wait is a failure. */
bool file_write_all(int fd, const void *bytes, size_t size);
