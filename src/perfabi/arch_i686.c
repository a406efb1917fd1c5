#include "perfabi/arch.h"

const struct perf_arch perf_arch_i686 = {.sp = 7, .return_pops = true};
