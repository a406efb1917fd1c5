#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "store/recording.h"
#include "store/schema.h"
#include "store/spool.h"
#include "store/writer.h"
#include "support/check.h"
#include "support/random_run.h"

#define AUTO_BUFFER AUTO(buffer_deinit) struct buffer

struct sample_file {
    struct buffer bytes, records, dict;
};

static void sample_file_deinit(struct sample_file *file) {
    buffer_deinit(&file->bytes);
    buffer_deinit(&file->records);
    buffer_deinit(&file->dict);
}

static int file_of(const void *bytes, size_t size) {
    int fd = memfd_create("recording", 0);
    assert_true(file_write_all(fd, bytes, size));
    return fd;
}

static struct sample_file make_file(uint64_t seed, size_t flushes, size_t records) {
    struct sample_file file = {0};
    AUTO(random_run_deinit) struct random_run run = random_run_create(seed, NO_RANK);
    AUTO_CLOSE int fd = file_of("", 0);
    struct store_writer *writer;
    assert_ok(store_writer_create(fd, run.dict, &writer));
    while (flushes--) {
        random_run_step(&run, records);
        describe_batch(run.dict, &run.batch, KINDS_ALL, &file.records);
        assert_ok(store_writer_sink(writer)->add(store_writer_sink(writer), &run.batch));
        assert_ok(store_writer_flush(writer));
    }
    run.dict->origins.at[0].flags |= ORIGIN_COMPLETE;
    assert_ok(store_writer_finish(writer));
    store_writer_destroy(writer);
    describe_dict(run.dict, &file.dict);
    lseek(fd, 0, SEEK_SET);
    assert_ok(file_read_fd(fd, SIZE_MAX, &file.bytes));
    return file;
}

static struct source *open_bytes(const void *bytes, size_t size) {
    struct source *source = NULL;
    assert_ok(recording_open(file_of(bytes, size), "test", &source));
    return source;
}

static bool warns(const struct source *source, const char *fragment) {
    vec_each (warning, &source->dict->warnings)
        if (strstr(dict_text(source->dict, *warning), fragment))
            return true;
    return false;
}

TEST(all_that_is_written_is_read_back) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        AUTO(sample_file_deinit) struct sample_file file = make_file(seed, 1 + seed, seed * 20);
        struct source *source = open_bytes(file.bytes.at, file.bytes.count);
        AUTO_BUFFER dict = {0};
        describe_dict(source->dict, &dict);
        assert_string_equal(buffer_string(&dict), buffer_string(&file.dict));
        for (int pass = 0; pass < 2; pass++) {
            AUTO_BUFFER records = {0};
            describe_records(source, KINDS_ALL, &records);
            assert_string_equal(buffer_string(&records), buffer_string(&file.records));
        }
        source->destroy(source);
    }
}

TEST(a_fresh_dictionary_has_the_rows_that_the_format_assumes) {
    struct dict *dict = dict_create();
    for (enum table_kind table = 0; table < TABLE_COMMS; table++)
        assert_int_equal(schema_rows(dict, table).count, schemas[table].built_in);
    dict_destroy(dict);
}

TEST(a_spool_gives_back_each_kind_across_several_chunks) {
    struct random_run run = random_run_create(1, NO_RANK);
    struct spool *spool;
    assert_ok(spool_create(run.dict, &spool));
    random_run_step(&run, 1000);
    const int repeats = 150;
    for (int i = 0; i < repeats; i++)
        assert_ok(spool_sink(spool)->add(spool_sink(spool), &run.batch));
    struct source *source;
    assert_ok(spool_into_source(spool, &source));
    spool_destroy(spool);
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        AUTO_BUFFER once = {0};
        AUTO_BUFFER all = {0};
        describe_batch(run.dict, &run.batch, KIND(kind), &once);
        describe_records(source, KIND(kind), &all);
        assert_int_equal(all.count, once.count * repeats);
        for (int i = 0; i < repeats; i++)
            assert_true(!memcmp(all.at + i * once.count, once.at, once.count));
    }
    source->destroy(source);
    batch_deinit(&run.batch);
}

TEST(a_cut_at_any_byte_gives_the_start_and_a_warning) {
    AUTO(sample_file_deinit) struct sample_file file = make_file(3, 4, 12);
    size_t most = 0;
    for (size_t size = 0; size < file.bytes.count; size++) {
        struct source *source = NULL;
        if (size < FILE_HEADER_SIZE) {
            assert_fails(recording_open(file_of(file.bytes.at, size), "test", &source), "test: ");
            continue;
        }
        source = open_bytes(file.bytes.at, size);
        AUTO_BUFFER records = {0};
        describe_records(source, KINDS_ALL, &records);
        assert_true(warns(source, "cut off") && !warns(source, "damaged"));
        assert_false(source->dict->origins.at[0].flags & ORIGIN_COMPLETE);
        assert_true(records.count >= most);
        assert_memory_equal(buffer_string(&records), file.records.at, most = records.count);
        source->destroy(source);
    }
    assert_int_equal(most, file.records.count);
}

/* Each word must be the true one, or say that it is not known. */
static void assert_never_wrong(char *line, const char *truth) {
    const char *time = strsep(&line, " ");
    const char *true_line = strstr(truth, time);
    assert_non_null(true_line);
    AUTO_FREE char *true_words = xstrndup(true_line, strcspn(true_line, "\n"));
    char *true_rest = true_words + strlen(time) + 1;
    for (char *word; (word = strsep(&line, " ")) && !strstr(word, "[truncated]");) {
        const char *true_word = strsep(&true_rest, " ");
        assert_non_null(true_word);
        if (!strncmp(word, "[unknown]!f", strlen("[unknown]!f")))
            assert_string_equal(strchr(word, '!'), strchr(true_word, '!'));
        else if (!strstr(word, "[unknown]") && strcmp(word, "-1") != 0)
            assert_string_equal(word, true_word);
    }
}

TEST(damage_at_any_byte_never_gives_a_wrong_name) {
    AUTO(sample_file_deinit) struct sample_file file = make_file(4, 4, 12);
    for (size_t at = FILE_HEADER_SIZE; at < file.bytes.count; at++) {
        file.bytes.at[at] ^= 0x10;
        struct source *source = open_bytes(file.bytes.at, file.bytes.count);
        file.bytes.at[at] ^= 0x10;
        AUTO_BUFFER records = {0};
        describe_records(source, KINDS_ALL, &records);
        assert_int_equal(source->dict->counters[COUNTER_BAD_CHUNKS], 1);
        assert_true(warns(source, "damaged") || warns(source, "cut off"));
        assert_true(records.count > file.records.count / 4);
        for (char *rest = buffer_string(&records); *rest;)
            assert_never_wrong(strsep(&rest, "\n"), buffer_string(&file.records));
        source->destroy(source);
    }
}

TEST(a_killed_recorder_ends_at_its_last_record) {
    AUTO(random_run_deinit) struct random_run run = random_run_create(5, NO_RANK);
    int fd = file_of("", 0);
    struct store_writer *writer;
    assert_ok(store_writer_create(fd, run.dict, &writer));
    random_run_step(&run, 50);
    run.dict->origins.at[0].end_ns = 0;
    assert_ok(store_writer_sink(writer)->add(store_writer_sink(writer), &run.batch));
    assert_ok(store_writer_flush(writer));
    store_writer_destroy(writer);
    struct source *source;
    assert_ok(recording_open(fd, "test", &source));
    assert_int_equal(dict_end_ns(source->dict), run.time_ns);
    assert_true(warns(source, "killed"));
    source->destroy(source);
}

TEST(names_can_be_added_to_a_closed_file) {
    AUTO(sample_file_deinit) struct sample_file file = make_file(6, 3, 30);
    int fd = file_of(file.bytes.at, file.bytes.count);
    struct source *source;
    struct store_writer *writer;
    assert_ok(store_writer_reopen(fd, "test", &source, &writer));
    struct dict *dict = source->dict;
    dict->frames.at[5].symbol = dict_add_symbol(dict, 1, "better", 0, 0, SYMBOL_NAMED);
    assert_ok(store_writer_flush(writer));
    assert_in_range(store_writer_size(writer) - file.bytes.count, 1, 120);
    AUTO_BUFFER expected = {0};
    AUTO_BUFFER found = {0};
    describe_dict(dict, &expected);
    store_writer_destroy(writer);
    source->destroy(source);

    assert_ok(recording_open(fd, "test", &source));
    describe_dict(source->dict, &found);
    assert_string_equal(buffer_string(&found), buffer_string(&expected));
    assert_non_null(strstr(found.at, "frame better"));
    source->destroy(source);

    file.bytes.at[100] ^= 1;
    AUTO_CLOSE int damaged = file_of(file.bytes.at, file.bytes.count);
    assert_fails(store_writer_reopen(damaged, "test", &source, &writer), "damaged");
}

TEST(a_full_disk_is_an_error) {
    AUTO(random_run_deinit) struct random_run run = random_run_create(7, NO_RANK);
    AUTO_CLOSE int fd = open("/dev/full", O_WRONLY);
    struct store_writer *writer;
    assert_fails(store_writer_create(fd, run.dict, &writer), "No space");
}

static void put_section(struct chunk_writer *out, unsigned table, size_t rows, const char *column,
                        size_t column_count) {
    AUTO(section_writer_deinit) struct section_writer section = {.rows = rows};
    for (size_t i = 0; i < column_count; i++)
        for (size_t row = 0; row < rows; row++)
            section_put_text(&section.columns[i], column);
    section_write(&section, table, column_count, out);
}

TEST(what_a_later_version_adds_is_passed_over) {
    AUTO(sample_file_deinit) struct sample_file file = make_file(8, 2, 10);
    AUTO(chunk_writer_deinit)
    struct chunk_writer out = {file_of(file.bytes.at, file.bytes.count), file.bytes.count};
    buffer_text(&out.contents, "a new kind of chunk");
    assert_ok(chunk_write(&out, 1, &(struct chunk){.kind = 99}));
    put_section(&out, 999, 3, "a new table", 2);
    put_section(&out, TABLE_WARNINGS, 1, "in a row with a new column", 2);
    assert_ok(chunk_write(&out, 1, &(struct chunk){.kind = CHUNK_DEFINITIONS}));
    struct source *source;
    assert_ok(recording_open(out.fd, "test", &source));
    assert_true(warns(source, "a new column") && !warns(source, "test"));
    source->destroy(source);

    file.bytes.at[FILE_MAGIC_SIZE] = FORMAT_SUMMARY + 1;
    assert_fails(recording_open(file_of(file.bytes.at, file.bytes.count), "test", &source),
                 "newer sonde");
}

static void put_context(struct section_writer *contexts, unsigned kind, const char *layout) {
    const uint64_t numbers[] = {kind * 2, 2, 0, 0, 1, 0}; /* thread 1, and point 1 if it is a hit */
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_varint(&contexts->columns[i], numbers[i]);
    section_put_text(&contexts->columns[CONTEXT_COLUMN_LAYOUT], layout);
    contexts->rows++;
}

TEST(the_values_of_an_unknown_kind_do_not_shift_those_of_hits) {
    AUTO(sample_file_deinit) struct sample_file file = make_file(8, 1, 0);
    AUTO(chunk_writer_deinit)
    struct chunk_writer out = {file_of(file.bytes.at, file.bytes.count), file.bytes.count};
    AUTO(section_writer_deinit) struct section_writer contexts = {0}, records = {.rows = 6};
    put_context(&contexts, RECORD_HIT, "nt");
    put_context(&contexts, 30, "tnn");
    struct buffer *columns = records.columns;
    for (int round = 0; round < 3; round++) {
        buffer_varint(&columns[RECORD_COLUMN_CONTEXT], 1);
        buffer_zigzag(&columns[RECORD_COLUMN_TIME], 1);
        section_put_text(&columns[RECORD_COLUMN_TEXT], "of the new kind");
        buffer_zigzag(&columns[RECORD_COLUMN_NUMBER], 1000);
        buffer_zigzag(&columns[RECORD_COLUMN_NUMBER], 1000);

        buffer_varint(&columns[RECORD_COLUMN_CONTEXT], 0);
        buffer_zigzag(&columns[RECORD_COLUMN_TIME], 1);
        buffer_zigzag(&columns[RECORD_COLUMN_STACK_POINTER], 0);
        buffer_zigzag(&columns[RECORD_COLUMN_HIT_NUMBER], 7);
        section_put_text(&columns[RECORD_COLUMN_HIT_TEXT], "of a hit");
    }
    section_write(&contexts, TABLE_CONTEXTS, CONTEXT_COLUMNS, &out);
    section_write(&records, TABLE_RECORDS, RECORD_COLUMNS, &out);
    struct chunk chunk = {.kind = CHUNK_RECORDS, .record_kinds = KIND(RECORD_HIT) | KIND(30)};
    assert_ok(chunk_write(&out, 1, &chunk));

    struct source *source;
    const struct batch *batch;
    assert_ok(recording_open(out.fd, "test", &source));
    assert_ok(source->start(source, &(struct query){.kinds = KINDS_ALL, .to_ns = UINT64_MAX}));
    assert_ok(source->next(source, &batch));
    assert_int_equal(batch->records.count, 3);
    for (size_t i = 0; i < 3; i++) {
        const struct record *hit = &batch->records.at[i];
        assert_int_equal(hit->time_ns, 2 * (i + 1));
        assert_int_equal(batch->values.at[hit->first_value], 7 * (i + 1));
        assert_string_equal(batch_text(batch, batch->values.at[hit->first_value + 1]), "of a hit");
    }
    source->destroy(source);
}

TEST(a_small_file_cannot_claim_vast_memory) {
    AUTO(chunk_writer_deinit) struct chunk_writer out = {.fd = file_of("", 0)};
    assert_ok(chunk_write_file_header(&out, FORMAT_RECORDING));
    put_section(&out, TABLE_ORIGINS, 1000000, "", 1);
    assert_ok(chunk_write(&out, 1, &(struct chunk){.kind = CHUNK_DEFINITIONS}));
    struct source *source;
    assert_fails(recording_open(out.fd, "test", &source), "the limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_that_is_written_is_read_back),
        cmocka_unit_test(a_fresh_dictionary_has_the_rows_that_the_format_assumes),
        cmocka_unit_test(a_spool_gives_back_each_kind_across_several_chunks),
        cmocka_unit_test(a_cut_at_any_byte_gives_the_start_and_a_warning),
        cmocka_unit_test(damage_at_any_byte_never_gives_a_wrong_name),
        cmocka_unit_test(a_killed_recorder_ends_at_its_last_record),
        cmocka_unit_test(names_can_be_added_to_a_closed_file),
        cmocka_unit_test(a_full_disk_is_an_error),
        cmocka_unit_test(what_a_later_version_adds_is_passed_over),
        cmocka_unit_test(the_values_of_an_unknown_kind_do_not_shift_those_of_hits),
        cmocka_unit_test(a_small_file_cannot_claim_vast_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
