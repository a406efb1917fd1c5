/* MPI calls and their bytes: by call, by call site, by size, and between ranks. */
#include "analysis/parallel/mpi_traffic.h"
#include "analysis/table/ranking.h"
#include "analysis/views/view.h"
#include "model/origins.h"

enum {
    TEXT_ROWS = 12,
    MATRIX_SIDE = 64,
};

static uint64_t least_size(size_t size_class) {
    return size_class ? UINT64_C(1) << (size_class - 1) : 0;
}

static void add_size_cells(struct table *table, const uint64_t *sizes) {
    size_t first = 0, end = MPI_SIZE_CLASSES;
    while (end && !sizes[end - 1])
        end--;
    while (first < end && !sizes[first])
        first++;
    table_int_if(table, end, (int64_t)least_size(first));
    table_counts(table, sizes + first, end - first);
}

static void add_site_cells(struct table *table, const struct dict *dict, frame_id site) {
    const struct frame *frame = &dict->frames.at[site];
    struct location_key place = dict->locations.at[frame->location].key;
    table_text(table, dict_image_name(dict, dict_symbol_image(dict, frame->symbol)));
    table_text(table, dict_symbol_name(dict, frame->symbol));
    table_int_if(table, site, (int64_t)frame->key.addr);
    table_text(table, place.line ? dict_file_path(dict, place.file) : NULL);
    table_int_if(table, place.line, place.line);
}

static struct table *add_totals(const struct mpi_traffic *traffic, const struct dict *dict,
                                bool by_site, struct report *report) {
    const mpi_totals *totals = by_site ? &traffic->sites : &traffic->calls;
    struct table *table =
        report_add_table(report, by_site ? "sites" : "rows", by_site ? "Call sites" : "Calls");
    table_column(table, "count", .type = COLUMN_INT);
    table_column(table, "bytes", .type = COLUMN_BYTES, .flags = COLUMN_QUIET);
    table_column(table, "sent_bytes", .type = COLUMN_BYTES, .flags = COLUMN_DATA_ONLY);
    table_column(table, "received_bytes", .type = COLUMN_BYTES, .flags = COLUMN_DATA_ONLY);
    table_column(table, "sizes_from_bytes", .title = "sizes from", .type = COLUMN_BYTES,
                 .flags = by_site ? COLUMN_DATA_ONLY : COLUMN_OPTIONAL);
    table_column(table, "sizes", .title = "doubling", .type = COLUMN_HISTOGRAM,
                 .flags = by_site ? COLUMN_DATA_ONLY : COLUMN_OPTIONAL);
    table_column(table, "call");
    if (by_site) {
        unsigned line_flags = dict->locations.count > 1 ? COLUMN_OPTIONAL : COLUMN_DATA_ONLY;
        table_column(table, "image", .flags = COLUMN_OPTIONAL);
        table_column(table, "symbol", .type = COLUMN_SYMBOL);
        table_column(table, "address", .type = COLUMN_ADDRESS);
        table_column(table, "file", .flags = line_flags);
        table_column(table, "line", .type = COLUMN_INT, .flags = line_flags);
    }
    AUTO(vec_free) ranking order = {0};
    vec_each (total, totals) {
        double bytes = (double)(total->sent_bytes + total->received_bytes);
        vec_push(&order, (struct ranked){bytes ? bytes : -1 / (double)(total->count + 1),
                                         map_index(totals, total)});
    }
    ranking_sort(&order);
    vec_each (item, &order) {
        const struct mpi_total *total = &totals->at[item->id];
        table_row(table, 0);
        table_int(table, (int64_t)total->count);
        table_int(table, (int64_t)(total->sent_bytes + total->received_bytes));
        table_int(table, (int64_t)total->sent_bytes);
        table_int(table, (int64_t)total->received_bytes);
        add_size_cells(table, total->sizes);
        table_text(table, strtab_text(&traffic->names, total->key.call));
        if (by_site)
            add_site_cells(table, dict, total->key.site);
    }
    return table;
}

static int compare_pairs(const void *left, const void *right) {
    const struct mpi_pair *a = left, *b = right;
    if (a->bytes != b->bytes)
        return COMPARE(b->bytes, a->bytes);
    return a->key.from != b->key.from ? COMPARE(a->key.from, b->key.from)
                                      : COMPARE(a->key.to, b->key.to);
}

static void add_pairs(struct mpi_traffic *traffic, struct report *report) {
    struct table *table =
        report_add_table(report, "pairs", "Point-to-point messages, between ranks of the world");
    table->text_limit = TEXT_ROWS;
    table_column(table, "from", .type = COLUMN_INT);
    table_column(table, "to", .type = COLUMN_INT);
    table_column(table, "messages", .type = COLUMN_INT);
    table_column(table, "bytes", .type = COLUMN_BYTES);
    vec_sort(&traffic->pairs, compare_pairs);
    vec_each (pair, &traffic->pairs) {
        table_row(table, 0);
        table_int(table, pair->key.from);
        table_int(table, pair->key.to);
        table_int(table, (int64_t)pair->messages);
        table_int(table, (int64_t)pair->bytes);
    }
}

/* The pairs, summed over blocks of neighbouring ranks so that a job of any size fits one picture.
 */
static void add_matrix(const struct mpi_traffic *traffic, struct report *report) {
    size_t ranks = traffic->pairs.count ? traffic->rank_count : 0;
    size_t block = MAX(howmany(ranks, MATRIX_SIDE), 1), side = howmany(ranks, block);
    AUTO_FREE uint64_t *bytes = xcalloc(side * side, sizeof *bytes);
    AUTO_FREE uint64_t *messages = xcalloc(side * side, sizeof *messages);
    vec_each (pair, &traffic->pairs) {
        size_t cell = pair->key.from / block * side + pair->key.to / block;
        bytes[cell] += pair->bytes;
        messages[cell] += pair->messages;
    }
    struct table *table = report_add_table(report, "matrix", NULL);
    table_column(table, "first_rank", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, "last_rank", .type = COLUMN_INT, .flags = COLUMN_DATA_ONLY);
    table_column(table, "bytes", .type = COLUMN_HISTOGRAM, .flags = COLUMN_DATA_ONLY);
    table_column(table, "messages", .type = COLUMN_HISTOGRAM, .flags = COLUMN_DATA_ONLY);
    for (size_t row = 0; row < side; row++) {
        table_row(table, 0);
        table_int(table, (int64_t)(row * block));
        table_int(table, (int64_t)MIN((row + 1) * block, ranks) - 1);
        table_counts(table, bytes + row * side, side);
        table_counts(table, messages + row * side, side);
    }
}

static struct error *build(struct run *run, const struct view_options *options,
                           struct report *report) {
    (void)options;
    AUTO(mpi_traffic_deinit) struct mpi_traffic traffic = {0};
    TRY(mpi_traffic_collect(run, &traffic));
    add_totals(&traffic, run->dict, false, report)->text_limit = VIEW_TEXT_ROWS;
    struct table *sites = add_totals(&traffic, run->dict, true, report);
    sites->text_limit = TEXT_ROWS;
    add_matrix(&traffic, report);
    add_pairs(&traffic, report);
    if (!origins_any_has(run->dict, ORIGIN_MPI_CALLS))
        report_note(report, "%s has no counts of MPI calls: record with --mpi", run->label);
    else if (!traffic.calls.count)
        report_note(report, "No MPI call was seen. One that is linked statically, or called "
                            "through dlsym, cannot be.");
    else if (run->filter->has_time || run->filter->cpus.count || filter_chooses_stacks(run->filter))
        report_note(report, "The counts are of the whole run: --time, --cpu, --focus and --exclude "
                            "do not narrow them.");
    return NULL;
}

const struct view view_mpi = {
    .name = "mpi",
    .summary = "MPI calls and bytes by call, call site and pair of ranks",
    .ignores_samples = true,
    .build = build,
};
