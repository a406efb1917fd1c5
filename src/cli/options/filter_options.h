/* The filters that every view and export takes. */
#pragma once
#include "analysis/views/view.h"
#include "cli/options/options.h"

struct filter_options {
    text_list events, pids, tids, comms, ranks, cpus, images, symbols, focus, excluded;
    const char *time;
    bool idle;
    struct optional_real threshold;
    struct optional_uint limit;
};

extern const struct option_spec filter_option_specs[];

/* Fills `filter`, which needs filter_deinit also on failure, and the threshold and limit of
 * `view`. */
MUST_CHECK struct error *filter_options_apply(const struct filter_options *options,
                                              struct filter *filter, struct view_options *view);
