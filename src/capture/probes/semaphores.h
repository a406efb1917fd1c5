/* SDT semaphores that the kernel raises in the wrong place.
 *
 * The kernel knows a semaphore by its offset in the file, and takes the first writable mapping of
 * that page. lld lets the RELRO segment end in the page where the data begins, so while a
 * file is being loaded the kernel raises a copy that nothing reads. Once the
 * loader has made RELRO read-only, the kernel finds the right one. So attaching works, and so does
 * lowering at the end, even if sonde is killed.
 *
 * For a command, a child of ours therefore follows it with ptrace while it is loaded, raises those
 * semaphores, and lets go before any of the program's code has run. */
#pragma once
#include "capture/probes/probe_plan.h"

struct semaphores;

/* Call it while the command is still held. NULL if the kernel can raise all the plan's semaphores.
 */
struct semaphores *semaphores_create(const struct probe_plan *plan, struct probe_files *files,
                                     const struct trace_scope *scope);
/* Accepts NULL. */
void semaphores_destroy(struct semaphores *semaphores);

/* At the end: names the probes that could not fire in some process; to be freed, or NULL. */
char *semaphores_warning(struct semaphores *semaphores, bool other_programs_started);
