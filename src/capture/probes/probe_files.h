/* The programs and libraries that probes can be put in, found by path or by name.
 *
 * A uprobe belongs to an inode, not to a path. So each file is held open from the moment that it is
 * found, and the kernel is given that descriptor: spaces in its path, another mount namespace, or
 * the file's being replaced make no difference. */
#pragma once
#include <elfutils/libdw.h>

#include "capture/probes/trace_scope.h"
#include "object/functions.h"

struct probe_file {
    int fd;
    dev_t device;
    ino_t inode;
    struct object *object;
    struct functions *functions;
    Dwarf_CFI *cfi; /* NULL until it is needed */
};

typedef VEC(struct probe_file *) probe_file_list; /* borrowed from a struct probe_files */

/* Appends `file` unless it is NULL or there already. Returns whether there is a file. */
bool probe_file_list_include(probe_file_list *list, struct probe_file *file);

struct probe_files;

/* `scope` is borrowed. */
struct probe_files *probe_files_create(const struct trace_scope *scope);
/* Accepts NULL. */
void probe_files_destroy(struct probe_files *files);

static inline void probe_files_release(struct probe_files **files) {
    probe_files_destroy(*files);
}

/* The command's program and the libraries that it links, and all that the processes have mapped. */
const probe_file_list *probe_files_of_target(struct probe_files *files);
/* Appends those, and `file` with the libraries that it links. */
void probe_files_seen_by(struct probe_files *files, struct probe_file *file, probe_file_list *ret);
/* Whether that is all the code that the probes will reach, unless they start others. */
bool probe_files_target_is_all(const struct probe_files *files);
/* Appends what a path or the name of a program or library means. That may be several files, if the
 * processes see different ones. */
MUST_CHECK struct error *probe_files_find(struct probe_files *files, const char *name,
                                          probe_file_list *ret);

const char *probe_file_name(const struct probe_file *file);
