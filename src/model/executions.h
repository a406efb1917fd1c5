/* Which program a process ran at a given time. */
#pragma once
#include "model/dict.h"

struct execution_index {
    const struct dict *dict;  /* borrowed */
    VEC(u32_list) of_process; /* places in the dictionary's executions */
    u32_list by_name;         /* by process: the only program that its name fits, or 0 */
    bool depends_on_time;     /* some process ran more than one program */
};

void execution_index_init(struct execution_index *index, const struct dict *dict);
void execution_index_deinit(struct execution_index *index);
/* 0 if it is not known. */
image_id execution_index_program(const struct execution_index *index, process_id process,
                                 uint64_t time_ns);
