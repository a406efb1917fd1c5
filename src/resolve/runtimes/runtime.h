/* What a language's runtime adds to native stacks. Each has a file runtime_NAME.c that defines
 * `const struct runtime runtime_NAME`, and the build lists them.
 *
 * A runtime can take part at three moments, and leaves NULL what it does not need. It may describe
 * an address in a file, step through code that it made at run time, and edit the finished stack.
 * One that meets a version that it does not know warns the dictionary, and changes nothing. */
#pragma once
#include "resolve/tasks/space.h"
#include "unwind/walk.h"

struct runtime_host {
    struct dict *dict;
    struct images *images;
    enum arch arch;
    bool live; /* the processes run here now, so their memory can be read */
};

struct runtime_sample {
    const struct perf_record *record;
    const struct space *space;
    struct unwinder *unwinder; /* has the copy of the stack */
    /* What was last handed to runtimes_receive for this thread since its previous sample. */
    struct cursor beside;
};

struct runtime_frame {
    frame_id id;                      /* 0 where the entry has a `tag`, for its runtime to fill */
    const struct unwind_entry *entry; /* NULL for a frame that a runtime has added */
};

typedef VEC(struct runtime_frame) runtime_frame_list;

struct runtime_stack {
    runtime_frame_list frames; /* the user's, innermost first */
    enum counter outcome;      /* COUNTER_STACKS_WHOLE, or the reason why it is cut */
    bool wants_haste;          /* the process was read, which is best done soon after a sample */
};

struct runtime {
    /* Whether a file holds the runtime. Asked once for each file that a sampled process maps. */
    bool (*is_in)(struct object *object);

    /* The state of a process that maps such a file, or NULL to leave it alone. It is made at the
     * process's first sample, anew after fork and exec, and may be before the runtime has started.
     * `host` outlives it. */
    void *(*attach)(const struct runtime_host *host, int32_t pid, const struct mapping *mapping);
    void (*detach)(void *process);

    /* Asked of an address in any file before its unwind data is: true if the address is the
     * runtime's, and `site` has been completed. The answer is kept for all processes. */
    bool (*describe)(struct object *object, uint64_t elf_addr, bool exact,
                     struct unwind_table *table, struct unwind_site *site);
    /* As `step` of struct unwind_code. */
    enum unwind_status (*step)(void *process, const struct runtime_sample *sample,
                               struct unwind_frame *frame, struct unwind_entry *entry,
                               uint64_t *slot);
    /* Adds, replaces or drops frames, such as a script's functions at the interpreter's frames.
     * It puts all that are to stay in `ret`, which has the outcome so far and no frames. */
    void (*merge)(void *process, const struct runtime_sample *sample,
                  const runtime_frame_list *frames, struct runtime_stack *ret);
};
