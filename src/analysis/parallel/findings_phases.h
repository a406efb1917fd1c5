/* The finding phase_imbalance, for the few phases whose uneven work costs most. */
#pragma once
#include "analysis/parallel/phases.h"

void findings_add_phases(const struct dict *dict, const struct phases *phases,
                         struct report *report);
