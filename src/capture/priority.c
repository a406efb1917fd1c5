#include "capture/priority.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    NICENESS = -10,
};

void priority_claim_share(void) {
    setpriority(PRIO_PROCESS, 0, MIN(NICENESS, getpriority(PRIO_PROCESS, 0)));
}

void priority_claim_urgent(void) {
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
        priority_claim_share();
}
