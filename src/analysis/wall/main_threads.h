/* The threads whose time a user waits for, as against helpers that idle beside them.
 *
 * They start as the first thread of the command, of each attached process, or of each rank. To
 * those come the threads that they spend time joining, and the children that they wait for. One
 * that hardly runs while others are busy only supervises them, and the busy ones are taken as well.
 */
#pragma once
#include "analysis/sched/waits.h"

enum thread_role {
    ROLE_HELPER,
    ROLE_MAIN,
    ROLE_SUPERVISOR,
};

/* An enum thread_role by thread id, to be freed. With a filter on threads, all that pass are main.
 */
uint8_t *main_threads_find(const struct run *run, const struct waits *waits);

/* Whether the wait is for the work of other main threads, which is where to look instead. */
bool main_threads_delegate(const struct dict *dict, const uint8_t *roles, const struct wait *wait);
