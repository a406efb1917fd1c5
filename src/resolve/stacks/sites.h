/* What is known about each address that stacks have passed through: how to unwind from it, and
 * its frame. One look-up in a table of fixed size gives both. Behind that, results are kept by
 * image, so that all processes share them. Not thread-safe. */
#pragma once
#include "resolve/tasks/space.h"
#include "unwind/idiom.h"
#include "unwind/step.h"

struct sites;

/* Only files of architecture `arch` are read, and code made at run time only if `live`. */
struct sites *sites_create(struct dict *dict, struct images *images, enum arch arch, bool live);
/* Accepts NULL. */
void sites_destroy(struct sites *sites);

const struct unwind_table *sites_table(const struct sites *sites);

/* Says whose addresses the following calls are about. Borrows `space`. */
void sites_enter(struct sites *sites, const struct space *space, int32_t pid);

/* As `find` of struct unwind_code. The label is the frame's id once sites_frame has made it, and
 * 0 until then, so that what a guess merely looks at stays out of the dictionary. */
const struct unwind_site *sites_find(struct sites *sites, uint64_t addr, bool exact);
/* As `derive` of struct unwind_code. */
struct unwind_rule sites_derive(struct sites *sites, uint64_t addr, bool exact);
/* 0 if there is no code at `addr`. */
frame_id sites_frame(struct sites *sites, uint64_t addr, bool exact, bool guessed);
frame_id sites_kernel_frame(struct sites *sites, uint64_t addr, bool exact);

/* Bytes beyond the segment read as 0. False if there is no code at `elf_addr`. */
bool sites_read_window(struct object *object, uint64_t elf_addr, struct unwind_window *ret);
