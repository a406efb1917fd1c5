/* What i686 shares with x86-64. */
#pragma once
#include "unwind/arch.h"

bool unwind_x86_code_calls(const uint8_t *code, size_t size, int64_t distance);
