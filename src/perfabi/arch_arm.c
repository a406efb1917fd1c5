#include "perfabi/arch.h"

const struct perf_arch perf_arch_arm = {.sp = 13};
