#include "cli/options/analysis_options.h"

#include "analysis/views/view.h"

#define AT(member) offsetof(struct view_options, member)

const struct option_spec analysis_option_specs[] = {
    {"library", 0, OPTION_LIST, AT(libraries), "GLOB",
     "give each matching library a category of its own"},
    {"attribute", 0, OPTION_CHOICE, AT(attribution), "owner|leaf",
     "a sample's category: that of the runtime or code that owns the work (default), or of the "
     "sampled function alone"},
    {"rules", 0, OPTION_LIST, AT(rule_files), "FILE", "more rules for categories"},
    {"pair-by", 0, OPTION_LIST, AT(pair_by), "[SPAN=]FIELD",
     "pair a span's start and end by this argument, across threads"},
    {"bottom-up", 0, OPTION_FLAG, AT(bottom_up), NULL,
     "start the tree from the sampled functions and go to their callers"},
    {"no-inlines", 0, OPTION_FLAG, AT(no_inlines), NULL, "leave inlined functions out of stacks"},
    {0},
};
