#include "cli/options/oprofile_specs.h"

#include "oprofile/oprofile_options.h"

#define AT(member) offsetof(struct oprofile_options, member)

const struct option_spec oprofile_option_specs[] = {
    {"threshold", 't', OPTION_TEXT, AT(threshold), "PERCENT", "leave out smaller rows"},
    {"merge", 'm', OPTION_LIST, AT(merge), "WHAT,...", "add up over " OPROFILE_MERGES},
    {"exclude-dependent", 'x', OPTION_FLAG, AT(only_applications), NULL,
     "leave out libraries and the kernel"},
    {"include-symbols", 'i', OPTION_LIST, AT(included), "NAME,...", "only these symbols"},
    {"exclude-symbols", 'e', OPTION_LIST, AT(excluded), "NAME,...", "all but these symbols"},
    {"demangle", 'D', OPTION_CHOICE, AT(demangling), "normal|smart|none", "how to show C++ names"},
    {"session-dir", 0, OPTION_TEXT, AT(session_dir), "DIR", "instead of ./oprofile_data"},
    {0},
};
