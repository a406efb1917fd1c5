/* What /proc says of a running process. Each function copes with one that has just gone. */
#pragma once
#include "base/buffer.h"
#include "perfabi/record.h"

/* Its command line with spaces between the words, cut at 4 KiB, to be freed; or NULL. */
char *procfs_command(int32_t pid);
/* A number in its status file, such as "Tgid" or "PPid"; or -1. */
int32_t procfs_status_number(int32_t pid, const char *key);
/* Appends the variables that it started with, each ending in a zero byte. */
void procfs_environment(int32_t pid, struct buffer *ret);
/* Calls `visit` for each executable mapping. False if there is none to be read. */
bool procfs_each_mapping(int32_t pid, void (*visit)(void *context, const struct perf_mmap *mmap),
                         void *context);
/* The same for every mapping, code or not. The paths last until it returns. */
void procfs_each_area(int32_t pid, void (*visit)(void *context, const struct perf_mmap *mmap),
                      void *context);
/* The address of its program's first executable segment; or 0. */
uint64_t procfs_code_start(int32_t pid);
