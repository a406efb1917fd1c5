/* Naming and enriching, with this very program as the binary. */
#include <fcntl.h>
#include <sys/auxv.h>

#include "base/file.h"
#include "base/text.h"
#include "resolve/names/naming.h"
#include "resolve/names/symbolize.h"
#include "support/check.h"

#define SELF "/proc/self/exe"

static __attribute__((noinline)) int sampled(int number) {
    return 3 * number + getpid();
}

static int region_body(int number) __asm__("solve._omp_fn.0");
static __attribute__((noinline)) int region_body(int number) {
    return sampled(number) + 1;
}

static uint64_t elf_addr_of(const struct object *self, int (*function)(int)) {
    GElf_Ehdr header;
    gelf_getehdr(object_elf(self), &header);
    return (uintptr_t)function - (getauxval(AT_ENTRY) - header.e_entry);
}

struct fixture {
    struct object *self;
    struct dict *dict;
    frame_id frame;
    u64_list samples;
};

static frame_id add_nameless_frame(struct fixture *fixture, image_id image, int (*function)(int)) {
    uint64_t offset;
    assert_true(
        object_offset_of_addr(fixture->self, elf_addr_of(fixture->self, function), &offset));
    return dict_add_frame(fixture->dict, dict_add_unknown_symbol(fixture->dict, image), offset,
                          FRAME_OFFSET);
}

static void add_sample(struct fixture *fixture, stack_id caller, frame_id frame) {
    stack_id stack = dict_add_stack(fixture->dict, caller, frame);
    vec_extend(&fixture->samples, stack + 1);
    fixture->samples.at[stack] = 1;
}

/* A recording of one sample in `sampled`, made when the program could not be found. */
static void fixture_init(struct fixture *fixture, const char *build_id) {
    *fixture = (struct fixture){object_try(SELF, NULL), dict_create()};
    image_id image = dict_add_image(
        fixture->dict, SELF, build_id ? build_id : object_build_id(fixture->self), IMAGE_PROGRAM);
    fixture->frame = add_nameless_frame(fixture, image, sampled);
    add_sample(fixture, 0, fixture->frame);
}

static void fixture_deinit(struct fixture *fixture) {
    object_destroy(fixture->self);
    dict_destroy(fixture->dict);
    vec_free(&fixture->samples);
}

static struct symbolize_totals run(struct fixture *fixture, bool (*should_stop)(void *)) {
    struct symbolizer *symbolizer = symbolizer_create(NULL);
    struct symbolize_totals totals = {0};
    symbolize(symbolizer, fixture->dict,
              &(struct enrich_options){&fixture->samples, .should_stop = should_stop}, &totals);
    symbolizer_destroy(symbolizer);
    return totals;
}

TEST(a_file_offset_gains_its_name_line_and_code) {
    AUTO(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, NULL);
    assert_int_equal(run(&fixture, NULL).named, 1);
    const struct dict *dict = fixture.dict;
    const struct frame *frame = &dict->frames.at[fixture.frame];
    assert_string_equal(dict_symbol_name(dict, frame->symbol), "sampled");
    assert_int_equal(dict->symbols.at[frame->symbol].key.start, frame->key.addr);
    const struct code *code = map_get(&dict->codes, frame->symbol);
    assert_int_equal(code->bytes.count, dict->symbols.at[frame->symbol].size);
    assert_memory_equal(code->bytes.at, (const void *)sampled, code->bytes.count);

    GElf_Shdr header;
    if (!object_section(fixture.self, ".debug_line", &header))
        return;
    assert_int_equal(code->lines.at[0].location, frame->location);
    const struct source_file *file = &dict->files.at[dict->locations.at[frame->location].key.file];
    assert_true(text_ends_with(dict_text(dict, file->key), "test_symbolize.c"));
    struct stat status;
    assert_int_equal(stat(dict_text(dict, file->key), &status), 0);
    assert_int_equal(file->size, status.st_size);
}

TEST(an_openmp_body_is_kept_however_much_code_was_sampled) {
    AUTO(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, NULL);
    struct dict *dict = fixture.dict;
    image_id program = dict_symbol_image(dict, dict->frames.at[fixture.frame].symbol);
    frame_id body = add_nameless_frame(&fixture, program, region_body);
    stack_id caller = dict_add_stack(dict, 0, body);
    image_id library = dict_add_image(dict, "/missing/libsolver.so", "", IMAGE_PROGRAM);
    const uint64_t size = 8;
    for (uint64_t start = size; start < 1 << 16; start += size) {
        symbol_id callee = dict_add_symbol(dict, library, "callee", start, size, SYMBOL_NAMED);
        add_sample(&fixture, caller, dict_add_frame(dict, callee, start, 0));
    }
    run(&fixture, NULL);
    assert_string_equal(dict_symbol_name(dict, dict->frames.at[body].symbol), "solve._omp_fn.0");
    assert_non_null(map_get(&dict->codes, dict->frames.at[body].symbol));
}

TEST(another_build_gains_nothing) {
    AUTO(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, "0123456789abcdef");
    struct symbolize_totals totals = run(&fixture, NULL);
    assert_int_equal(totals.named + totals.located + totals.kept, 0);
}

static bool at_once(void *context) {
    return !context;
}

TEST(enriching_can_be_stopped) {
    AUTO(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, NULL);
    struct symbolize_totals totals = run(&fixture, at_once);
    assert_int_equal(totals.located + totals.kept, 0);
    symbol_id symbol = fixture.dict->frames.at[fixture.frame].symbol;
    assert_true(enrich_keep_code(fixture.dict, symbol, fixture.self));
    assert_int_equal(fixture.dict->codes.count, 1);
}

TEST(a_file_that_is_cut_while_open_gives_no_names) {
    AUTO(buffer_deinit) struct buffer bytes = {0};
    assert_ok(file_read(SELF, 1 << 30, &bytes));
    AUTO_CLOSE int fd = open(P_tmpdir, O_TMPFILE | O_RDWR, 0600);
    assert_true(file_write_all(fd, bytes.at, bytes.count));
    struct object *object;
    assert_ok(object_open(dup(fd), "copy", &object));
    struct functions *before = functions_create(object), *after = functions_create(object);
    struct function found;
    assert_true(functions_find(before, elf_addr_of(object, sampled), &found));
    assert_int_equal(ftruncate(fd, (off_t)bytes.count / 2), 0);
    assert_true(functions_find(before, elf_addr_of(object, sampled), &found));
    assert_false(functions_find(after, elf_addr_of(object, sampled), &found));
    functions_destroy(before);
    functions_destroy(after);
    object_destroy(object);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_offset_gains_its_name_line_and_code),
        cmocka_unit_test(an_openmp_body_is_kept_however_much_code_was_sampled),
        cmocka_unit_test(another_build_gains_nothing),
        cmocka_unit_test(enriching_can_be_stopped),
        cmocka_unit_test(a_file_that_is_cut_while_open_gives_no_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
