/* The options that opreport and opannotate both take, for a struct oprofile_options. */
#pragma once
#include "cli/options/options.h"

extern const struct option_spec oprofile_option_specs[];
