#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/arch.h"
#include "capture/events/event_spec.h"
#include "support/check.h"

/* A hybrid processor with one memory controller, as sysfs describes it. */
static const char *const sysfs[][2] = {
    {"cpu_atom/type", "10"},
    {"cpu_atom/cpus", "4-5"},
    {"cpu_atom/format/event", "config:0-7"},
    {"cpu_atom/events/slots", "event=0x9c"},
    {"cpu_core/type", "4"},
    {"cpu_core/cpus", "0-3"},
    {"cpu_core/caps/max_precise", "3"},
    {"cpu_core/format/event", "config:0-7,32-35"},
    {"cpu_core/format/umask", "config:8-15"},
    {"cpu_core/format/edge", "config:18"},
    {"cpu_core/format/ldlat", "config1:0-15"},
    {"cpu_core/events/slots", "event=0x00,umask=0x4"},
    {"cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"cpu_core/events/energy", "event=1"},
    {"cpu_core/events/broken", "event=1"},
    {"cpu_core/events/broken.scale", "much"},
    {"imc/events/energy", "event=2"},
    {"imc/events/energy.scale", "2.3283064365386962890625e-10"},
    {"imc/events/energy.unit", "Joules"},
    {"imc/type", "20"},
    {"imc/cpumask", "0"},
    {"imc/format/event", "config:0-7"},
};

static char root[] = "/tmp/sonde-test-XXXXXX";
static pmu_list hybrid;
static const pmu_list no_pmus;
static request_list requests;
static owned_text_list tracepoints;

static int make_sysfs(void **state) {
    (void)state;
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    assert_non_null(mkdtemp(root));
    for (size_t i = 0; i < COUNT_OF(sysfs); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", root, sysfs[i][0]);
        for (char *slash = path + sizeof root; (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        AUTO_CLOSE int fd = creat(path, 0600);
        dprintf(fd, "%s\n", sysfs[i][1]);
    }
    pmu_list_load(root, &hybrid);
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static struct error *parse(const char *list, const pmu_list *pmus) {
    request_list_free(&requests);
    text_list_free(&tracepoints);
    return list ? event_spec_parse(list, pmus, &requests, &tracepoints) : NULL;
}

static int remove_sysfs(void **state) {
    (void)state;
    assert_ok(parse(NULL, NULL));
    pmu_list_free(&hybrid);
    return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_event(size_t index, const char *name, uint32_t type, uint64_t config) {
    assert_true(index < requests.count);
    assert_string_equal(requests.at[index].name, name);
    assert_int_equal(requests.at[index].attr.type, type);
    assert_int_equal(requests.at[index].attr.config, config);
}

TEST(perf_spellings) {
    assert_ok(parse("cycles:upp, page-faults/period=10/k,r01c2/freq=99/,LLC-load-misses,"
                    "sched:sched_*,cs/name=hops/",
                    &no_pmus));
    assert_event(0, "cycles:upp", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    assert_event(1, "page-faults:k", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
    assert_event(2, "r01c2", PERF_TYPE_RAW, 0x1c2);
    assert_event(3, "LLC-load-misses", PERF_TYPE_HW_CACHE, 0x10002);
    assert_event(4, "hops", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    assert_true(requests.at[0].attr.exclude_kernel && requests.at[0].attr.precise_ip == 2);
    assert_true(requests.at[1].attr.exclude_user && requests.at[1].attr.sample_period == 10);
    assert_true(requests.at[2].attr.freq && requests.at[2].attr.sample_freq == 99);
    assert_string_equal(tracepoints.at[0], "sched:sched_*");
}

TEST(oprofile_spellings) {
    assert_ok(parse("CPU_CLK_UNHALTED:1000000,LLC_MISSES:6000:0x41:0:1", &no_pmus));
    assert_event(0, "CPU_CLK_UNHALTED", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    assert_event(1, "LLC_MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES);
    assert_int_equal(requests.at[0].attr.sample_period, 1000000);
    assert_int_equal(requests.at[1].unit_mask, 0x41);
    assert_true(requests.at[1].attr.exclude_kernel && !requests.at[1].attr.exclude_user);
}

TEST(groups_share_modifiers) {
    assert_ok(parse("{cycles,instructions}:uS,faults", &no_pmus));
    assert_event(1, "instructions:uS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    assert_true(requests.at[0].attr.read_format & PERF_FORMAT_GROUP);
    assert_true(!requests.at[0].in_group && requests.at[1].in_group && !requests.at[2].in_group);
    assert_true(requests.at[1].read_by_leader && requests.at[1].attr.exclude_kernel);
}

TEST(a_hybrid_processor_gets_an_event_for_each_kind_of_core) {
    assert_ok(parse("instructions,r3c,slots,cpu_core/cycles/", &hybrid));
    assert_event(0, "instructions", PERF_TYPE_HARDWARE, 10ULL << 32 | 1);
    assert_event(1, "instructions", PERF_TYPE_HARDWARE, 4ULL << 32 | 1);
    assert_event(2, "r3c", 10, 0x3c);
    assert_event(3, "r3c", 4, 0x3c);
    assert_event(4, "slots", 10, 0x9c);
    assert_event(5, "slots", 4, 0x400);
    assert_event(6, "cpu_core/cycles/", PERF_TYPE_HARDWARE, 4ULL << 32);
    assert_int_equal(requests.at[0].cpus.at[0], 4);
    assert_int_equal(requests.at[1].cpus.count, 4);
    assert_int_equal(requests.at[1].max_precise, 3);
}

TEST(terms_go_where_sysfs_says) {
    assert_ok(parse("cpu_core/event=0x1c2,umask=3,edge,period=5/u,cpu_core/mem-loads,ldlat=30/,"
                    "imc/event=4/",
                    &hybrid));
    assert_event(0, "cpu_core/event=0x1c2,umask=3,edge/u", 4, 0x1000403c2);
    assert_event(1, "cpu_core/mem-loads,ldlat=30/", 4, 0x1cd);
    assert_int_equal(requests.at[1].attr.config1, 30);
    assert_true(requests.at[2].whole_machine);
}

TEST(sysfs_gives_scales_and_units) {
    assert_ok(parse("imc/ENERGY/,imc/event=2/", &hybrid));
    assert_true(requests.at[0].scale == 0x1p-32 && requests.at[1].scale == 0);
    assert_string_equal(requests.at[0].unit, "Joules");
    assert_fails(parse("energy", &hybrid), "different units");
    assert_fails(parse("broken", &hybrid), "'much', which is no scale");
}

/* The codes are those of Intel's manual for Skylake. */
TEST(libpfm_knows_unit_masks) {
    if (ARCH_HOST != ARCH_X86_64) {
        print_message("libpfm has Intel's tables only on x86\n");
        skip();
    }
    assert_ok(parse("L2_RQSTS:MISS:u,MEM_LOAD_RETIRED.L3_MISS,L1D:10000:replacement", &no_pmus));
    assert_int_equal(requests.at[0].attr.config & 0xffff, 0x3f24);
    assert_int_equal(requests.at[1].attr.config & 0xffff, 0x20d1);
    assert_int_equal(requests.at[2].attr.config & 0xffff, 0x0151);
    assert_true(requests.at[0].attr.exclude_kernel);
    assert_fails(parse("L2_RQSTS:NOPE", &no_pmus), "no such unit mask");
}

TEST(mistakes_are_named) {
    static const char *const cases[][2] = {
        {"cycels", "did you mean cycles"},
        {"cycles/period=0/", "above 0"},
        {"cycles/period=5", "closing slash"},
        {"{cycles", "closing brace"},
        {"cycles,cycles", "twice"},
        {"cycles,", "1 to"},
        {"cycles:10:0:0:0", "not both 0"},
        {"cpu_core/umask=256/", "8 bits"},
        {"cpu_core/colour=1/", "edge, event"},
        {"gpu/event=1/", "no PMU 'gpu'"},
        {"cycles/edge/", "no setting"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(parse(cases[i][0], &hybrid), cases[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perf_spellings),
        cmocka_unit_test(oprofile_spellings),
        cmocka_unit_test(groups_share_modifiers),
        cmocka_unit_test(a_hybrid_processor_gets_an_event_for_each_kind_of_core),
        cmocka_unit_test(terms_go_where_sysfs_says),
        cmocka_unit_test(sysfs_gives_scales_and_units),
        cmocka_unit_test(libpfm_knows_unit_masks),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, make_sysfs, remove_sysfs);
}
