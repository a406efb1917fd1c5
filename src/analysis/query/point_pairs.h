/* The ways in which programs spell the two ends of an interval: NAME_start or NAME_begin with
 * NAME_end or NAME_done, and NAME_entry with NAME_return, after one underscore or two.
 * Recordings keep the spelling, so those made by any release pair alike. */
#pragma once
#include "model/dict.h"

/* Makes each such pair a POINT_START and a POINT_END called NAME. A mark without a partner keeps
 * its whole name. No point may be added to `dict` afterwards. */
void point_pairs_name(struct dict *dict);
