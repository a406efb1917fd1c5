/* The options that say what to measure and how, shared by record, stat and top. */
#pragma once
#include "cli/options/options.h"

/* For a struct target_options. */
extern const struct option_spec target_option_specs[];
/* For a struct session_options: -e and -F; --stacks and --stack-size. */
extern const struct option_spec session_event_specs[], session_stack_specs[];
/* For a struct tracing_options. */
extern const struct option_spec tracing_option_specs[];
