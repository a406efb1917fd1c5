/* Turns the kernel's records, in time order, into the model's: it follows threads and address
 * spaces, unwinds stacks and names frames. Live capture and perf.data both feed it. */
#pragma once
#include "model/source.h"
#include "perfabi/record.h"
#include "resolve/names/images.h"

#define NO_EVENT UINT32_MAX

struct resolver;
struct space;

struct resolver_config {
    struct dict *dict;
    origin_id origin; /* gives the architecture, and the rank of new processes */
    struct sink *sink;
    const struct perf_layout *layout;
    struct images *images;
    bool live; /* the processes run on this machine now, so /proc and their memory can be read */
};

/* What the samples of one attribute become. */
struct resolver_binding {
    event_id event; /* a RECORD_SAMPLE of this event; or NO_EVENT for none */
    /* If set, called for each sample to emit more: hits, switches, wake-ups. `base` has the time,
     * thread, comm and CPU, and the stack if the sample holds one (else 0). */
    void (*decode)(void *context, struct resolver *resolver, const struct perf_record *record,
                   const struct record *base);
    void *context;
    bool gives_switches; /* `decode` emits every switch, so PERF_RECORD_SWITCH is ignored */
};

/* Everything in `config` is borrowed. */
struct resolver *resolver_create(const struct resolver_config *config);
/* Accepts NULL. */
void resolver_destroy(struct resolver *resolver);
/* Goes on where `from` left off, in a dictionary that holds only what can still be sampled. Call it
 * before the first record. Afterwards `from` and its images can only be destroyed. */
void resolver_adopt(struct resolver *resolver, struct resolver *from);

/* The samples of an attribute that was never bound are skipped. */
void resolver_bind(struct resolver *resolver, uint32_t attr, struct resolver_binding binding);
/* Fails only when the sink does. With PERF_FORMAT_GROUP one record gives a sample of each member,
 * weighed by how far its counter moved. Mappings of the kernel and its modules (pid -1) go to
 * images_add_kernel_mapping. */
MUST_CHECK struct error *resolver_add(struct resolver *resolver, const struct perf_record *record);
/* Reads a running process's mappings now, rather than at its first sample. */
void resolver_attach(struct resolver *resolver, int32_t pid);
/* Whether all the threads of this process have ended. */
bool resolver_process_has_ended(const struct resolver *resolver, int32_t pid);
/* Hands the records so far to the sink. */
MUST_CHECK struct error *resolver_flush(struct resolver *resolver);

/* For a binding's `decode`: */

struct dict *resolver_dict(const struct resolver *resolver);
/* The batch being filled. Push a hit's values, then the hit. */
struct batch *resolver_batch(struct resolver *resolver);
/* The code that a process has mapped now. */
const struct space *resolver_space(struct resolver *resolver, int32_t pid);
struct runtimes *resolver_runtimes(struct resolver *resolver);
/* The thread that has this tid now, added if it is new. `pid` is -1 when only the tid is known.
 * `comm`, unless NULL, becomes its name. */
thread_id resolver_thread(struct resolver *resolver, int32_t pid, int32_t tid, const char *comm);
/* Gives the thread's next switch off a CPU this state and stack, which PERF_RECORD_SWITCH lacks. */
void resolver_describe_switch(struct resolver *resolver, thread_id thread, enum thread_state state,
                              stack_id stack);
