#include "object/arch.h"

const struct object_arch object_arch_arm = {.has_thumb = true};
