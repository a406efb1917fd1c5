#include "html/histogram.h"

enum {
    /* Time is given up before threads are, down to this many bins. */
    USEFUL_BINS = 32,
    /* With more samples than cells, more rows than this would leave too little for time. */
    CROWD_ROWS = 128,
    WAITING_CELLS = 32,
};

static uint32_t row_at_level(const struct histogram *histogram, uint32_t row) {
    while (histogram->breakdown->rows.at[row].level > histogram->level)
        row = histogram->breakdown->rows.at[row].parent;
    return row;
}

static void find_rows(struct histogram *histogram) {
    vec_each (row, &histogram->breakdown->rows)
        if (row->level == LEVEL_THREAD)
            histogram->row_of_thread[row->thread] =
                row_at_level(histogram, (uint32_t)(row - histogram->breakdown->rows.at));
}

void histogram_init(struct histogram *histogram, const struct breakdown *breakdown,
                    struct time_bins bins, enum breakdown_level level, uint64_t samples,
                    size_t limit) {
    *histogram = (struct histogram){breakdown, bins, level, limit};
    histogram->row_of_thread = xcalloc(breakdown->run->dict->threads.count, sizeof(uint32_t));
    while (samples > limit && breakdown_count_rows(breakdown, histogram->level) > CROWD_ROWS)
        histogram->level--;
    find_rows(histogram);
    map_reserve(&histogram->cells, MIN(samples, limit) + WAITING_CELLS);
}

void histogram_deinit(struct histogram *histogram) {
    free(histogram->row_of_thread);
    map_free(&histogram->cells);
    vec_free(&histogram->waiting);
}

static void coarsen(struct histogram *histogram) {
    bool widens = histogram->bins.count > USEFUL_BINS || histogram->level == LEVEL_RUN;
    if (widens) {
        histogram->bins.count /= 2;
        histogram->bins.width_ns *= 2;
    } else {
        histogram->level--;
        find_rows(histogram);
    }
    AUTO(map_free) typeof(histogram->cells) old = histogram->cells;
    memset(&histogram->cells, 0, sizeof histogram->cells);
    map_drop_index(&old);
    map_reserve(&histogram->cells, histogram->limit + WAITING_CELLS);
    vec_each (cell, &old) {
        cell->key.row = row_at_level(histogram, cell->key.row);
        cell->key.bin >>= widens;
        tally_add(&map_put(&histogram->cells, cell->key)->tally, cell->tally);
    }
}

static void add_waiting(struct histogram *histogram) {
    vec_each (cell, &histogram->waiting)
        map_prefetch(&histogram->cells, true, cell->key);
    vec_each (cell, &histogram->waiting)
        tally_add(&map_put(&histogram->cells, cell->key)->tally, cell->tally);
    histogram->waiting.count = 0;
    while (histogram->cells.count > histogram->limit &&
           (histogram->bins.count > 1 || histogram->level > LEVEL_RUN))
        coarsen(histogram);
}

static void add(struct histogram *histogram, thread_id thread, uint32_t bin, uint32_t series,
                uint32_t path, struct tally tally) {
    uint32_t row = histogram->row_of_thread[thread];
    map_prefetch(&histogram->cells, false, {row, bin, series, path});
    vec_push(&histogram->waiting, (struct histogram_cell){{row, bin, series, path}, tally});
    if (histogram->waiting.count == WAITING_CELLS)
        add_waiting(histogram);
}

void histogram_add_sample(struct histogram *histogram, const struct record *sample, uint32_t series,
                          uint32_t path) {
    add(histogram, sample->thread, time_bin(&histogram->bins, sample->time_ns), series, path,
        (struct tally){sample->count, sample->weight});
}

void histogram_add_interval(struct histogram *histogram, thread_id thread, uint64_t from_ns,
                            uint64_t to_ns, uint32_t series, uint32_t path) {
    for (bool is_first = true; from_ns < to_ns; is_first = false) {
        uint32_t bin;
        uint64_t ns = time_bins_take(&histogram->bins, &from_ns, to_ns, &bin);
        add(histogram, thread, bin, series, path, (struct tally){is_first, ns});
    }
}

/* Stably, by the member of the key at `offset`. Each is a small number, so cells can be counted. */
static void sort_by(size_t offset, const struct histogram_cell *cells, size_t count,
                    struct histogram_cell *ret) {
    AUTO(vec_free) u32_list places = {0};
    for (size_t i = 0; i < count; i++) {
        size_t next = map_word(&cells[i], offset) + (size_t)1;
        vec_extend(&places, next + 1);
        places.at[next]++;
    }
    for (size_t i = 1; i < places.count; i++)
        places.at[i] += places.at[i - 1];
    for (size_t i = 0; i < count; i++)
        ret[places.at[map_word(&cells[i], offset)]++] = cells[i];
}

void histogram_finish(struct histogram *histogram) {
    add_waiting(histogram);
    map_drop_index(&histogram->cells);
    struct histogram_cell *cells = histogram->cells.at;
    size_t count = histogram->cells.count;
    AUTO_FREE struct histogram_cell *spare = xreallocarray(NULL, count, sizeof *spare);
    sort_by(offsetof(struct histogram_cell, key.path), cells, count, spare);
    sort_by(offsetof(struct histogram_cell, key.bin), spare, count, cells);
    sort_by(offsetof(struct histogram_cell, key.series), cells, count, spare);
    sort_by(offsetof(struct histogram_cell, key.row), spare, count, cells);
}
