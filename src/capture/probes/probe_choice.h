/* The functions that specs match, each once however many specs or aliases lead to it. */
#pragma once
#include "capture/probes/probe_names.h"
#include "capture/probes/probe_plan.h"

struct function_choice {
    struct {
        struct probe_file *file;
        uint64_t start;
    } key;
    struct named_function function;
    VEC(const struct probe_spec *) specs;
    const struct probe_spec *named_by; /* one that is no glob, and so must succeed; or NULL */
};

struct file_names {
    struct probe_file *key;
    struct probe_names names;
};

/* All zeroes is empty. */
struct probe_choices {
    MAP(struct function_choice) functions;
    MAP(struct file_names) files;
};

void probe_choices_deinit(struct probe_choices *choices);
/* Fails if the spec matches nothing, or too much. */
MUST_CHECK struct error *probe_choices_add(struct probe_choices *choices,
                                           const struct probe_spec *spec,
                                           struct probe_files *files);
