/* From the wait sampler's sightings to RECORD_BLOCKED. Locks get their variables' names here. */
#pragma once
#include "resolve/resolver.h"

struct lock_name {
    struct {
        uint64_t elf_addr, image;
    } key;
    bool is_looked_up;
    string_id name;
};

/* All zeroes is the start. */
struct sightings {
    MAP(struct lock_name) locks;
    bool has_warned;
};

void sightings_deinit(struct sightings *sightings);
/* Takes what a binding's `decode` is given. */
void sightings_add(struct sightings *sightings, struct resolver *resolver,
                   const struct perf_record *record, const struct record *base);
