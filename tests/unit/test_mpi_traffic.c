#include "support/check.h"
#include "support/fake_run.h"
#include "support/printed.h"

enum {
    RANKS = 4096,
    BLOCK = RANKS / 64,
};

TEST(a_large_ring_keeps_its_shape_and_its_total_in_the_matrix) {
    struct memory_source *source = fake_source();
    struct batch *batch = &source->batch;
    thread_id thread = fake_thread(source->source.dict, 1, 1, "app");
    for (uint64_t rank = 0; rank < RANKS; rank++) {
        vec_push(&batch->records, (struct record){.kind = RECORD_MPI_PAIR,
                                                  .thread = thread,
                                                  .first_value = (uint32_t)batch->values.count});
        const uint64_t values[] = {rank, (rank + 1) % RANKS, 2, 10};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            vec_push(&batch->values, values[i]);
    }
    struct run *run = fake_run(source, NULL);
    struct report *report = printed_view("mpi", &run, 1, (struct view_options){0});
    assert_int_equal(table_row_count(report_find_table(report, "pairs")), RANKS);
    const struct table *matrix = report_find_table(report, "matrix");
    assert_int_equal(table_row_count(matrix), 64);
    for (size_t from = 0; from < 64; from++) {
        const struct cell *bytes =
            table_cell(matrix, from, table_find_column(matrix, "bytes", NULL));
        assert_int_equal(table_cell(matrix, from, 1)->integer, (from + 1) * BLOCK - 1);
        for (size_t to = 0; to < 64; to++)
            assert_int_equal(matrix->counts.at[bytes->list.first + to],
                             to == from              ? 10 * (BLOCK - 1)
                             : to == (from + 1) % 64 ? 10
                                                     : 0);
    }
    report_destroy(report);
    run_destroy(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_ring_keeps_its_shape_and_its_total_in_the_matrix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
