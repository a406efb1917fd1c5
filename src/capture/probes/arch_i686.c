#include "capture/probes/arch_x86_64.h"

const struct probe_arch probe_arch_i686 = {.parse_operand = x86_parse_operand};
