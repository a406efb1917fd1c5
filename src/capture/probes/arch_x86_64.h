/* What i686 shares with x86-64. */
#pragma once
#include "capture/probes/arch.h"

struct fetch x86_parse_operand(const struct operand_place *place, char *text);
