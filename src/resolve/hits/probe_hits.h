/* The samples of our own uprobes to hits. A function's entry and its exits get the same stack
 * pointer: the one that it had at its first instruction. For Go, see model/goroutine.h. */
#pragma once
#include "perfabi/probe_site.h"
#include "resolve/resolver.h"

struct probe_hits;

/* Adds every point to `dict`, also those that will never fire. `table` is borrowed. */
struct probe_hits *probe_hits_create(const struct probe_table *table, struct dict *dict);
/* Accepts NULL. */
void probe_hits_destroy(struct probe_hits *hits);

/* For an event of the kernel's return probes, or for one of any other sites. `site` is its
 * only one, or SITE_IN_PAYLOAD. */
struct resolver_binding probe_hits_bind(struct probe_hits *hits, bool is_kernel_return,
                                        uint32_t site);
/* Warns of probes that never fired, were hot enough to distort the run, or ended early. */
void probe_hits_warn(const struct probe_hits *hits, struct dict *dict);
