/* A resolver that goes on in a new dictionary, as that of `sonde top` does to bound its memory. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "resolve/resolver.h"
#include "resolve/tasks/procfs.h"
#include "support/check.h"

/* Addresses at which this process has nothing, so that /proc cannot tell what lies there. */
enum {
    FILE_ADDR = 0x10000000,
    JIT_ADDR = 0x70000000,
};

struct generation {
    struct dict *dict;
    struct images *images;
    struct resolver *resolver;
};

static struct generation begin(const struct perf_layout *layout) {
    struct generation new = {dict_create()};
    dict_add_origin(new.dict, (struct origin){.arch = ARCH_HOST, .rank = NO_RANK});
    new.images = images_create(&(struct images_config){new.dict, ARCH_HOST, .live = true});
    new.resolver = resolver_create(&(struct resolver_config){
        .dict = new.dict, .layout = layout, .images = new.images, .live = true});
    resolver_bind(new.resolver, 0, (struct resolver_binding){dict_add_event(new.dict, "clock")});
    return new;
}

static void end(struct generation *generation) {
    resolver_destroy(generation->resolver);
    images_destroy(generation->images);
    dict_destroy(generation->dict);
}

static void map(struct resolver *resolver, struct perf_mmap mmap) {
    struct perf_record record = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, .pid = getpid(),
                                 .tid = getpid(), .mmap = mmap};
    assert_ok(resolver_add(resolver, &record));
}

static __attribute__((noinline)) uintptr_t return_address(void) {
    return (uintptr_t)__builtin_return_address(0);
}

/* Sets `*ret` after the call, which therefore is no jump. */
static __attribute__((noinline, used)) void in_deleted_file(uintptr_t *ret) {
    *ret = return_address();
}

static void find_own_code(void *context, const struct perf_mmap *mmap) {
    if ((uintptr_t)in_deleted_file - mmap->start < mmap->size)
        *(struct perf_mmap *)context = *mmap;
}

/* Samples JIT code that was called from `caller`. */
static void assert_stack(const struct generation *generation, uint64_t caller, const char *file) {
    uint64_t chain[] = {(uint64_t)PERF_CONTEXT_USER, JIT_ADDR, caller};
    struct perf_record record = {
        PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, .pid = getpid(), .tid = getpid(),
        .sample = {.ip = JIT_ADDR, .period = 1, .callchain = cursor_over(chain, sizeof chain)}};
    assert_ok(resolver_add(generation->resolver, &record));
    const struct dict *dict = generation->dict;
    stack_id stack = vec_last(&resolver_batch(generation->resolver)->records)->stack;
    symbol_id above = dict_stack_symbol(dict, dict_stack_parent(dict, stack));
    assert_string_equal(dict_symbol_name(dict, dict_stack_symbol(dict, stack)), "compiled");
    assert_string_equal(dict_symbol_name(dict, above), "in_deleted_file");
    assert_string_equal(dict_text(dict, dict->images.at[dict_symbol_image(dict, above)].path),
                        file);
}

static void write_file(const char *path, const void *bytes, size_t size) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, bytes, size), size);
}

TEST(names_outlive_their_files_and_the_dictionary) {
    AUTO_FREE char *copy = xasprintf("/tmp/sonde-test-copy-%d", getpid());
    AUTO_FREE char *jit_map = xasprintf("/tmp/perf-%d.map", getpid());
    AUTO_FREE char *line = xasprintf("%x 100 compiled\n", JIT_ADDR);
    AUTO(buffer_deinit) struct buffer own = {0};
    assert_ok(file_read("/proc/self/exe", SIZE_MAX / 2, &own));
    write_file(copy, own.at, own.count);
    write_file(jit_map, line, strlen(line));
    struct perf_mmap code = {0};
    procfs_each_mapping(getpid(), find_own_code, &code);
    uintptr_t caller;
    in_deleted_file(&caller);
    caller += FILE_ADDR - code.start;

    AUTO(perf_layout_deinit) struct perf_layout layout = {0};
    perf_layout_add_attr(&layout, &(struct perf_event_attr){0});
    struct generation old = begin(&layout);
    struct stat status;
    assert_int_equal(stat(copy, &status), 0);
    map(old.resolver, (struct perf_mmap){FILE_ADDR, code.size, code.file_offset, copy, true,
                                         .inode = status.st_ino});
    map(old.resolver, (struct perf_mmap){JIT_ADDR, 0x1000, 0, "//anon", true});
    assert_stack(&old, caller, copy);
    assert_int_equal(unlink(copy) | unlink(jit_map), 0);
    for (int round = 0; round < 3; round++) {
        struct generation new = begin(&layout);
        resolver_adopt(new.resolver, old.resolver);
        end(&old);
        assert_stack(&new, caller, copy);
        old = new;
    }
    end(&old);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_outlive_their_files_and_the_dictionary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
