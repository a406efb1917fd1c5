/* Names for kernel addresses. Frames count from the start of the kernel (_text) or of their module,
 * so that they are alike on every node and after every boot. Where that start is not known, a frame
 * has FRAME_OFFSET and no name. Not thread-safe. */
#pragma once
#include "model/dict.h"
#include "perfabi/record.h"

struct kernel;

/* With `live` the kernel is the running one. `symfs` is borrowed and may be NULL. */
struct kernel *kernel_create(struct dict *dict, bool live, const char *symfs);
/* Accepts NULL. */
void kernel_destroy(struct kernel *kernel);

/* Where a recorded kernel or module lay. `build_id` may be NULL. */
void kernel_add_mapping(struct kernel *kernel, const struct perf_mmap *mmap, const char *build_id);
/* Says that the recording was created at the time that it gives, by this boot's clock. */
void kernel_note_local_clock(struct kernel *kernel);
/* Code that the kernel made at run time. */
void kernel_add_symbol(struct kernel *kernel, uint64_t start, uint32_t size, const char *name);
frame_id kernel_frame(struct kernel *kernel, uint64_t runtime_addr, uint32_t flags);
/* The symbol at `offset` from the start of a kernel or module that was recorded earlier. */
symbol_id kernel_symbol(struct kernel *kernel, image_id image, uint64_t offset);
