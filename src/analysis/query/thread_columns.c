#include "analysis/query/thread_columns.h"

#include "analysis/query/thread_order.h"

void thread_columns_add(struct table *table, const struct dict *dict) {
    bool has_hosts = false, has_ranks = false;
    vec_each (origin, &dict->origins)
        has_hosts |= origin->host != dict->origins.at[0].host;
    vec_each (process, &dict->processes)
        has_ranks |= process->rank != NO_RANK;
    table_column(table, .key = "host", .title = "Node",
                 .flags = has_hosts ? COLUMN_OPTIONAL : COLUMN_DATA_ONLY);
    table_column(table, .key = "rank", .title = "Rank", .type = COLUMN_INT,
                 .flags = has_ranks ? 0 : COLUMN_DATA_ONLY);
    table_column(table, .key = "pid", .title = "PID", .type = COLUMN_INT, .flags = COLUMN_OPTIONAL);
    table_column(table, .key = "tid", .title = "TID", .type = COLUMN_INT);
    table_column(table, .key = "name", .title = "Thread");
}

void thread_columns_fill(struct table *table, const struct dict *dict, thread_id thread) {
    const struct process *process = dict_thread_process(dict, thread);
    string_id host = thread_host(dict, thread);
    table_text(table, host ? dict_text(dict, host) : NULL);
    table_rank(table, process->rank);
    table_int(table, process->pid);
    table_int(table, dict->threads.at[thread].tid);
    table_text(table, dict_text(dict, dict->threads.at[thread].name));
}

void table_rank(struct table *table, int32_t rank) {
    if (rank == NO_RANK)
        table_null(table);
    else
        table_int(table, rank);
}
