/* The fields of `perf script` that sonde has no use for, and passes over. Some stand in columns
 * before the sampled address:
 *
 *     addr data_src weight ins_lat retire_lat
 *
 * The others trail the frame, or its source line, or a call chain on a line of their own:
 *
 *     iregs uregs brstack brstacksym brstackoff bpf-output insnlen insn disasm brstackinsn
 *     phys_addr data_page_size code_page_size ipc */
#pragma once
#include "import/slice.h"

/* What comes before the first trailing field that has a label or a shape of its own. */
struct slice script_before_labelled_extras(struct slice text);
/* The same, and without the bare numbers and page sizes that may then end it. */
struct slice script_before_extras(struct slice text);
/* Without the columns at its end. */
struct slice script_before_columns(struct slice text);
/* Whether a line after a sample's head holds nothing else, or is source text from -F srccode. */
bool script_is_extra_line(struct slice line);
