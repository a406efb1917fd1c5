/* Joins the places at which `perf probe` found one function.
 *
 * perf numbers the probes whose name is taken, returns too: two copies of f give the events f, f_1,
 * f__return and f_2. A program may also have a function f_1, so names alone prove nothing. An entry
 * and a return that differ only in their numbers, and were hit at one address, are f's. */
#pragma once
#include "model/dict.h"

struct perf_site {
    struct {
        uint64_t runtime_addr, point;
    } key;
};

typedef MAP(struct perf_site) perf_sites;

/* For each hit of a probe. The address is that of the function, also for a return. */
static inline void perf_sites_add(perf_sites *sites, point_id point, uint64_t runtime_addr) {
    map_put(sites, runtime_addr, point);
}

/* After the last hit: renames the points. */
void perf_sites_join(const perf_sites *sites, struct dict *dict);
