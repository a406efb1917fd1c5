#include "html/cube.h"

enum {
    /* Time is given up before threads are, down to this many bins. */
    USEFUL_BINS = 32,
    /* With more samples than cells, more rows than this would leave too little for time. */
    CROWD_ROWS = 128,
};

static uint32_t row_at_level(const struct cube *cube, uint32_t row) {
    while (cube->breakdown->rows.at[row].level > cube->level)
        row = cube->breakdown->rows.at[row].parent;
    return row;
}

static void find_rows(struct cube *cube) {
    vec_each (row, &cube->breakdown->rows)
        if (row->level == LEVEL_THREAD)
            cube->row_of_thread[row->thread] =
                row_at_level(cube, (uint32_t)(row - cube->breakdown->rows.at));
}

void cube_init(struct cube *cube, const struct breakdown *breakdown, struct time_bins bins,
               enum breakdown_level level, uint64_t samples, size_t limit) {
    *cube = (struct cube){breakdown, bins, level, limit};
    cube->row_of_thread = xcalloc(breakdown->run->dict->threads.count, sizeof(uint32_t));
    while (samples > limit && breakdown_count_rows(breakdown, cube->level) > CROWD_ROWS)
        cube->level--;
    find_rows(cube);
}

void cube_deinit(struct cube *cube) {
    free(cube->row_of_thread);
    map_free(&cube->cells);
}

static void coarsen(struct cube *cube) {
    bool widens = cube->bins.count > USEFUL_BINS || cube->level == LEVEL_RUN;
    if (widens) {
        cube->bins.count /= 2;
        cube->bins.width_ns *= 2;
    } else {
        cube->level--;
        find_rows(cube);
    }
    AUTO(map_free) typeof(cube->cells) old = cube->cells;
    memset(&cube->cells, 0, sizeof cube->cells);
    vec_each (cell, &old) {
        cell->key.row = row_at_level(cube, cell->key.row);
        cell->key.bin >>= widens;
        tally_add(&map_put(&cube->cells, cell->key)->tally, cell->tally);
    }
}

static void add(struct cube *cube, thread_id thread, uint32_t bin, uint32_t series, uint32_t path,
                struct tally tally) {
    tally_add(&map_put(&cube->cells, cube->row_of_thread[thread], bin, series, path)->tally, tally);
    while (cube->cells.count > cube->limit && (cube->bins.count > 1 || cube->level > LEVEL_RUN))
        coarsen(cube);
}

void cube_add_sample(struct cube *cube, const struct record *sample, uint32_t series,
                     uint32_t path) {
    add(cube, sample->thread, time_bin(&cube->bins, sample->time_ns), series, path,
        (struct tally){sample->count, sample->weight});
}

void cube_add_interval(struct cube *cube, thread_id thread, uint64_t from_ns, uint64_t to_ns,
                       uint32_t series, uint32_t path) {
    for (bool is_first = true; from_ns < to_ns; is_first = false) {
        uint32_t bin;
        uint64_t ns = time_bins_take(&cube->bins, &from_ns, to_ns, &bin);
        add(cube, thread, bin, series, path, (struct tally){is_first, ns});
    }
}

static int compare_cells(const void *left, const void *right) {
    const struct cube_cell *a = left, *b = right;
    return a->key.row != b->key.row         ? COMPARE(a->key.row, b->key.row)
           : a->key.series != b->key.series ? COMPARE(a->key.series, b->key.series)
           : a->key.bin != b->key.bin       ? COMPARE(a->key.bin, b->key.bin)
                                            : COMPARE(a->key.path, b->key.path);
}

void cube_finish(struct cube *cube) {
    vec_sort(&cube->cells, compare_cells);
}
