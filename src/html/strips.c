#include "html/strips.h"

#include <math.h>

#include "analysis/table/ranking.h"

static void add_strip(struct strips *strips, uint32_t row) {
    uint64_t **layers = xcalloc(strips_layer_count(strips), sizeof *layers);
    vec_push(&strips->all, (struct strip){.row = row, .layers = layers});
}

static void join_last_strip(struct strips *strips, uint32_t row) {
    strips->of_thread[strips->breakdown->rows.at[row].thread] = (uint32_t)strips->all.count;
    vec_last(&strips->all)->threads++;
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const struct ranked *)a)->id, ((const struct ranked *)b)->id);
}

void strips_init(struct strips *strips, const struct breakdown *breakdown, struct time_bins bins,
                 size_t limit) {
    *strips = (struct strips){.breakdown = breakdown, .bins = bins};
    strips->of_thread = xcalloc(breakdown->run->dict->threads.count, sizeof *strips->of_thread);
    AUTO(vec_free) ranking threads = {0};
    vec_each (row, &breakdown->rows) {
        double work = isnan(row->work_seconds) ? (double)row->tally.weight : row->work_seconds;
        if (row->level == LEVEL_THREAD)
            vec_push(&threads, (struct ranked){work, (uint32_t)(row - breakdown->rows.at)});
    }
    if (!threads.count)
        return;
    ranking_sort(&threads);
    size_t apart = threads.count <= limit ? threads.count : limit - 1;
    qsort(threads.at, apart, sizeof *threads.at, compare_ids);
    for (size_t i = 0; i < threads.count; i++) {
        if (i <= apart)
            add_strip(strips, i < apart ? threads.at[i].id : 0);
        join_last_strip(strips, threads.at[i].id);
    }
}

void strips_deinit(struct strips *strips) {
    vec_each (strip, &strips->all) {
        for (size_t layer = 0; layer < strips_layer_count(strips); layer++)
            free(strip->layers[layer]);
        free(strip->layers);
    }
    vec_free(&strips->all);
    free(strips->of_thread);
}

static uint64_t *layer_of(struct strips *strips, thread_id thread, size_t layer) {
    uint32_t strip = strips->of_thread[thread];
    if (!strip)
        return NULL;
    uint64_t **amounts = &strips->all.at[strip - 1].layers[layer];
    if (!*amounts)
        *amounts = xcalloc(strips->bins.count, sizeof **amounts);
    return *amounts;
}

void strips_add_sample(struct strips *strips, const struct record *sample, uint32_t column) {
    uint64_t *layer = layer_of(strips, sample->thread, column);
    if (layer)
        layer[time_bin(&strips->bins, sample->time_ns)] += sample->weight;
}

void strips_add_interval(struct strips *strips, const struct thread_interval *interval) {
    uint64_t *layer =
        layer_of(strips, interval->thread, strips->breakdown->column_count + interval->activity);
    for (uint64_t from_ns = interval->start_ns; layer && from_ns < interval->end_ns;) {
        uint32_t bin;
        uint64_t ns = time_bins_take(&strips->bins, &from_ns, interval->end_ns, &bin);
        layer[bin] += ns;
    }
}
