/* Threads and processes as `perf script` text shows them, and the lines about their lives: the
 * PERF_RECORD ones and the scheduler's tracepoints. By default perf prints no pids; a thread whose
 * process never becomes known is a process of its own. */
#pragma once
#include "import/script_syntax.h"
#include "model/source.h"

struct script_tasks;

/* Records are appended to `batch`. */
struct script_tasks *script_tasks_create(struct dict *dict, struct batch *batch);
/* Accepts NULL. */
void script_tasks_destroy(struct script_tasks *tasks);

/* A record with the head's time, CPU, thread and thread name. */
struct record script_tasks_base(struct script_tasks *tasks, const struct script_head *head);
/* A head that `is_record`. Kinds that tell nothing about threads or loss are passed over. */
void script_tasks_add_record(struct script_tasks *tasks, const struct script_head *head);
/* The payloads of sched_switch and of the wake-up events. False if they are something else. */
bool script_tasks_add_switch(struct script_tasks *tasks, struct slice payload, struct record base);
bool script_tasks_add_wakeup(struct script_tasks *tasks, struct slice payload, struct record base);
/* Completes the processes, and returns the origin flags about switches. */
uint32_t script_tasks_finish(struct script_tasks *tasks);
