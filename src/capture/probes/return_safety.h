/* Whether the kernel's return probes would leave the target unharmed. They are fatal to code that
 * unwinds its stack or switches to another. */
#pragma once
#include "capture/probes/probe_files.h"

/* NULL if the target is known to be plain C and runs `file`; else why that is not known. */
const char *return_safety_doubt(struct probe_files *files, const struct probe_file *file);
