/* Builds a dictionary from the definition chunks of a file. Whatever the file holds, the result is
 * safe to follow: ids are in range, enums are known, and stacks and locations have no cycles. */
#pragma once
#include "store/id_map.h"

/* `dict` and `ids` are fresh. With `origins_only` it stops as soon as it has an origin. */
MUST_CHECK struct error *dict_decode(struct chunk_reader *reader, const struct chunk_index *index,
                                     bool origins_only, struct dict *dict, struct id_map *ids);
