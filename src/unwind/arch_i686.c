#include "unwind/arch_x86_64.h"

const struct unwind_arch unwind_arch_i686 = {.code_calls = unwind_x86_code_calls};
