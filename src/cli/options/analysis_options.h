/* The options that say how to analyse, rather than what. Their struct is view_options itself. */
#pragma once
#include "cli/options/options.h"

extern const struct option_spec analysis_option_specs[];
