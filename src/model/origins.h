/* A run's recorders taken together: what holds for a merged recording or a folder of ranks. */
#pragma once
#include "base/buffer.h"
#include "model/dict.h"

/* The names, figures and flags that all origins agree on; the others are unknown. `stacks` is the
 * fullest mode among them, and the start is that of the earliest. */
struct origin origins_whole(const struct dict *dict);
bool origins_any_has(const struct dict *dict, enum origin_flag flag);

/* The different commands, or CPU models, as one text to be freed. Of many, the first few are named
 * and the rest counted. Empty if none is known. */
char *origins_commands(const struct dict *dict);
char *origins_cpu_models(const struct dict *dict);
