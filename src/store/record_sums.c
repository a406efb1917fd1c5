#include "store/record_sums.h"

#include "store/schema.h"

void record_sums_deinit(struct record_sums *sums) {
    map_free(&sums->all);
}

static void add(struct record_sums *sums, const struct record_sum *part) {
    struct record_sum *sum = map_put(&sums->all, part->key);
    for (size_t i = 0; i < COUNT_OF(sum->numbers); i++)
        sum->numbers[i] += part->numbers[i];
}

void record_sums_add(struct record_sums *sums, struct dict *dict, const struct batch *batch,
                     const struct record *record) {
    struct record_sum part = {
        {record->thread, record->kind, record->subject, record->comm, .stack = record->stack}};
    if (record->kind == RECORD_SAMPLE) {
        part.numbers[0] = record->count;
        part.numbers[1] = record->weight;
    }
    const char *layout = record_shape(record->kind).values;
    for (size_t i = 0, numbers = 0; layout[i]; i++) {
        uint64_t value = batch->values.at[record->first_value + i];
        if (layout[i] == LAYOUT_TEXT)
            part.key.text = dict_add_string(dict, batch_text(batch, value));
        else
            part.numbers[numbers++] = value;
    }
    add(sums, &part);
}

void record_sums_absorb(struct record_sums *sums, const struct record_sums *other,
                        const thread_id *threads) {
    vec_each (original, &other->all) {
        struct record_sum part = *original;
        part.key.thread = threads[part.key.thread];
        add(sums, &part);
    }
}

/* A record's count has 32 bits. */
static void write_samples(struct record record, uint64_t count, uint64_t weight,
                          struct batch *batch) {
    do {
        record.count = (uint32_t)MIN(count, UINT32_MAX);
        record.weight = count > record.count ? weight / count * record.count : weight;
        vec_push(&batch->records, record);
        count -= record.count;
        weight -= record.weight;
    } while (count);
}

static void write_values(struct record record, const struct record_sum *sum,
                         const struct dict *dict, struct batch *batch) {
    record.first_value = (uint32_t)batch->values.count;
    vec_push(&batch->records, record);
    const uint64_t *number = sum->numbers;
    const char *text = dict_text(dict, sum->key.text);
    for (const char *letter = record_shape(record.kind).values; *letter; letter++) {
        if (*letter == LAYOUT_TEXT)
            batch_add_text(batch, text, strlen(text));
        else
            vec_push(&batch->values, *number++);
    }
}

/* This order compresses well. */
static int compare_sums(const void *left, const void *right) {
    const struct record_sum_key *a = left, *b = right;
    int order = COMPARE(a->thread, b->thread);
    order = order ? order : COMPARE(a->kind, b->kind);
    order = order ? order : COMPARE(a->subject, b->subject);
    return order ? order : COMPARE(a->stack, b->stack);
}

void record_sums_write(struct record_sums *sums, const struct dict *dict, const thread_id *threads,
                       struct batch *batch) {
    uint64_t time_ns = dict_start_ns(dict);
    vec_sort(&sums->all, compare_sums);
    vec_each (sum, &sums->all) {
        struct record record = {.time_ns = time_ns,
                                .thread = threads[sum->key.thread],
                                .comm = sum->key.comm,
                                .stack = sum->key.stack,
                                .cpu = NO_CPU,
                                .subject = sum->key.subject,
                                .kind = sum->key.kind};
        if (record.kind == RECORD_SAMPLE)
            write_samples(record, sum->numbers[0], sum->numbers[1], batch);
        else
            write_values(record, sum, dict, batch);
    }
}
