/* A recorder needs about a hundredth of a CPU, but on time. It runs at the job's own priority, and
 * never at a real-time one. Only among hundreds of busy threads is an equal share less than it
 * needs; while that lasts it lowers its nice value, if it may. */
#pragma once
#include <stdbool.h>

struct priority {
    int load_fd, usual_nice;
    long crowd; /* of threads */
    bool is_raised;
};

/* Also asks for short turns for the calling thread, which Linux 6.12 and later give sooner. */
void priority_init(struct priority *priority);
void priority_deinit(struct priority *priority);
/* Sets the nice value of all our threads, which wait for each other, by how many want to run. The
 * job's `threads` count as such: once they all do, this one may get no turn in which to notice. */
void priority_follow_load(struct priority *priority, long threads);
