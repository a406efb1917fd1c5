/* Tracepoint samples, from literal formats and payloads, to records. */
#include "resolve/hits/tracepoint.h"
#include "support/check.h"

#define FIELD(declaration, offset, size, is_signed)                                                \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define FORMAT(name, fields)                                                                       \
    "name: " name "\nID: 7\nformat:\n" FIELD("int common_pid", 4, 4, 1) "\n" fields                \
                                                                        "\nprint fmt: \"\"\n"
#define RETURN_FIELDS                                                                              \
    FIELD("unsigned long __probe_func", 8, 8, 0) FIELD("unsigned long __probe_ret_ip", 16, 8, 0)
#define WAKE_FIELDS FIELD("char comm[16]", 8, 16, 0) FIELD("pid_t pid", 24, 4, 1)

struct common {
    uint16_t type;
    uint8_t flags, preemption;
    int32_t tid;
};

struct bench {
    struct dict *dict;
    struct perf_layout layout;
    struct images *images;
    struct resolver *resolver;
    struct tracepoints *set;
    struct batch *batch;
    uint64_t time_ns;
};

static void bench_init(struct bench *bench) {
    *bench = (struct bench){.dict = dict_create()};
    origin_id origin = dict_add_origin(bench->dict, (struct origin){.arch = ARCH_X86_64});
    bench->images = images_create(&(struct images_config){bench->dict, ARCH_X86_64});
    bench->resolver = resolver_create(&(struct resolver_config){
        .dict = bench->dict, .origin = origin, .layout = &bench->layout, .images = bench->images});
    bench->set = tracepoints_create(ARCH_X86_64, SWITCHES_FROM_TRACEPOINT);
    bench->batch = resolver_batch(bench->resolver);
}

static void bench_deinit(struct bench *bench) {
    tracepoints_destroy(bench->set);
    resolver_destroy(bench->resolver);
    images_destroy(bench->images);
    dict_destroy(bench->dict);
}

#define BENCH(name)                                                                                \
    AUTO(bench_deinit) struct bench name;                                                          \
    bench_init(&(name))

static struct resolver_binding bind(struct bench *bench, const char *group, const char *text) {
    struct trace_format format;
    assert_ok(tracefmt_parse(group, text, strlen(text), &format));
    assert_int_equal(format.id, 7);
    return tracepoints_bind(bench->set, &format);
}

/* A sample of the thread `tid`, whose stack pointer is 0x7008, a microsecond after the last. */
static void feed(struct bench *bench, struct resolver_binding binding, int32_t tid,
                 const void *payload, size_t size) {
    static const uint64_t stack_pointer = 0x7008;
    struct perf_record record = {.tid = tid, .time_ns = bench->time_ns += 1000};
    record.sample = (struct perf_sample){.raw = cursor_over(payload, size),
                                         .regs_abi = PERF_SAMPLE_REGS_ABI_64,
                                         .regs_mask = 1 << 7,
                                         .regs = cursor_over(&stack_pointer, 8)};
    struct record base = {.thread = resolver_thread(bench->resolver, tid, tid, NULL)};
    binding.decode(binding.context, bench->resolver, &record, &base);
}

static int32_t tid_of(const struct bench *bench, thread_id thread) {
    return bench->dict->threads.at[thread].tid;
}

TEST(fields_of_every_shape) {
    BENCH(bench);
    struct resolver_binding binding = bind(
        &bench, "disk",
        FORMAT("io", FIELD("short delta", 8, 2, 1) FIELD("char tag[2]", 10, 2, 0)
                         FIELD("__u8 addr[4]", 12, 4, 0) FIELD("__data_loc char[] path", 16, 4, 0)
                             FIELD("__rel_loc s16[] steps", 20, 4, 1)));
    struct {
        struct common common;
        int16_t delta;
        char tag[2];
        uint8_t addr[4];
        uint16_t path_at[2], steps_at[2];
        char path[4];
        int16_t steps[2];
    } payload = {{0}, -3, {'o', 'k'}, {10, 0, 0, 200}, {24, 4}, {4, 4}, "abc", {-1, 300}};
    feed(&bench, binding, 5, &payload, sizeof payload);
    const uint64_t *values = bench.batch->values.at;
    assert_int_equal(values[0], -3);
    assert_string_equal(batch_text(bench.batch, values[1]), "ok");
    assert_string_equal(batch_text(bench.batch, values[2]), "[10,0,0,200]");
    assert_string_equal(batch_text(bench.batch, values[3]), "abc");
    assert_string_equal(batch_text(bench.batch, values[4]), "[-1,300]");

    for (size_t size = 1; size < sizeof payload; size++) {
        AUTO_FREE void *cut = xmemdup(&payload, size);
        feed(&bench, binding, 5, cut, size);
    }
    assert_int_equal(bench.batch->values.count, 5 * sizeof payload);
    assert_fails(tracefmt_parse("g", "name", 4, &(struct trace_format){0}), "malformed");
}

TEST(probes_made_by_perf) {
#define AT FIELD("unsigned long __probe_ip", 8, 8, 0)
    static const struct {
        const char *group, *format, *name;
        enum point_kind kind;
        uint64_t stack_pointer;
    } cases[] = {
        {"sdt_a", FORMAT("job_end", AT), "job", POINT_END, 0x7008},
        {"sdt_a", FORMAT("job_end_1", AT), "job", POINT_END, 0x7008},
        {"sdt_a", FORMAT("phase_2", AT), "phase_2", POINT_MARK, 0x7008},
        {"probe_a", FORMAT("car_start", AT), "car_start", POINT_MARK, 0x7008},
        {"probe_a", FORMAT("car_start__return", RETURN_FIELDS), "car_start", POINT_RETURN, 0x7000},
    };
    BENCH(bench);
    struct resolver_binding bindings[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        bindings[i] = bind(&bench, cases[i].group, cases[i].format);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        feed(&bench, bindings[i], 5, (uint64_t[]){0, 0x401000}, 16);
        const struct record *hit = vec_last(&bench.batch->records);
        const struct point *point = &bench.dict->points.at[hit->point];
        assert_string_equal(dict_text(bench.dict, point->key.name), cases[i].name);
        assert_int_equal(point->key.kind, cases[i].kind);
        assert_int_equal(point->fields.count, 0);
        assert_int_equal(hit->stack_pointer, cases[i].stack_pointer);
    }
}

TEST(a_numbered_entry_and_return_at_one_address_are_one_function) {
    BENCH(bench);
    struct resolver_binding entry = bind(&bench, "probe_a", FORMAT("f_1", AT));
    struct resolver_binding leave = bind(&bench, "probe_a", FORMAT("f_2", RETURN_FIELDS));
    feed(&bench, entry, 5, (uint64_t[]){0, 0x401000}, 16);
    feed(&bench, leave, 5, (uint64_t[]){0, 0x401000, 0x402000}, 24);
    tracepoints_finish(bench.set, bench.dict);
    assert_int_equal(bench.batch->records.count, 2);
    vec_each (hit, &bench.batch->records)
        assert_string_equal(dict_text(bench.dict, bench.dict->points.at[hit->point].key.name), "f");
}

TEST(a_return_through_a_stub_counts_once) {
    BENCH(bench);
    struct resolver_binding binding = bind(&bench, "probe_a", FORMAT("f__return", RETURN_FIELDS));
    static const uint64_t functions[] = {0x2000, 0x1000, 0x2000, 0x1000, 0x2000, 0x2000};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        feed(&bench, binding, 5, (uint64_t[]){0, functions[i], 0x2040}, 24);
    assert_int_equal(bench.batch->records.count, 4);
}

TEST(switches_have_states) {
    BENCH(bench);
    struct resolver_binding binding =
        bind(&bench, "sched",
             FORMAT("sched_switch",
                    FIELD("char prev_comm[8]", 8, 8, 0) FIELD("long prev_state", 16, 8, 1)
                        FIELD("char next_comm[8]", 24, 8, 0) FIELD("pid_t next_pid", 32, 8, 1)));
    assert_true(binding.gives_switches);
    static const uint64_t cases[][2] = {
        {0, STATE_RUNNABLE},        {0x100, STATE_RUNNABLE}, {1, STATE_SLEEPING},
        {2, STATE_UNINTERRUPTIBLE}, {8, STATE_STOPPED},      {0x20, STATE_EXITED},
        {0x80, STATE_SLEEPING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct {
            struct common common;
            char previous[8];
            uint64_t state;
            char next[8];
            int64_t next_tid;
        } payload = {{.tid = 5}, "old", cases[i][0], "new one", 6};
        feed(&bench, binding, 5, &payload, sizeof payload);
        const struct record *in = vec_last(&bench.batch->records), *out = in - 1;
        assert_int_equal(out->state, cases[i][1]);
        assert_int_equal(tid_of(&bench, out->thread), 5);
        assert_int_equal(tid_of(&bench, in->thread), 6);
        assert_string_equal(dict_text(bench.dict, in->comm), "new one");
    }
}

struct wake_payload {
    struct common common;
    char comm[16];
    int32_t tid;
};

TEST(each_wakeup_counts_once) {
    BENCH(bench);
    struct resolver_binding late = bind(&bench, "sched", FORMAT("sched_wakeup", WAKE_FIELDS));
    struct resolver_binding waking = bind(&bench, "sched", FORMAT("sched_waking", WAKE_FIELDS));
    struct wake_payload payload = {{.tid = 5}, "sleeper", 6};
    feed(&bench, waking, 5, &payload, sizeof payload);
    feed(&bench, waking, 5, &payload, sizeof payload);
    feed(&bench, late, 5, &payload, sizeof payload);
    assert_int_equal(bench.batch->records.count, 1);
    assert_int_equal(tid_of(&bench, bench.batch->records.at[0].woken), 6);

    bench.time_ns += 1000000;
    payload.common.flags = 0x08;
    feed(&bench, waking, 5, &payload, sizeof payload);
    assert_int_equal(bench.batch->records.at[1].thread, 0);
    assert_string_equal(dict_text(bench.dict, bench.batch->records.at[1].comm), "[interrupt]");
}

TEST(wakeups_of_outsiders_can_be_left_out) {
    BENCH(bench);
    tracepoints_keep_to_target(bench.set);
    struct resolver_binding waking = bind(&bench, "sched", FORMAT("sched_waking", WAKE_FIELDS));
    struct resolver_binding first = bind(&bench, "sched", FORMAT("sched_wakeup_new", WAKE_FIELDS));
    feed(&bench, first, 5, &(struct wake_payload){{.tid = 5}, "child", 6}, 28);
    feed(&bench, waking, 5, &(struct wake_payload){{.tid = 5}, "outsider", 9}, 28);
    feed(&bench, waking, 7, &(struct wake_payload){{.tid = 7}, "child", 6}, 28);
    assert_int_equal(bench.batch->records.count, 2);
    assert_int_equal(tid_of(&bench, bench.batch->records.at[1].thread), 7);
}

TEST(tids_of_the_root_namespace_are_translated) {
    BENCH(bench);
    struct resolver_binding waking = bind(&bench, "sched", FORMAT("sched_waking", WAKE_FIELDS));
    feed(&bench, waking, 2, &(struct wake_payload){{.tid = 902}, "stranger", 3}, 28);
    assert_int_equal(bench.batch->records.count, 0);
    feed(&bench, waking, 3, &(struct wake_payload){{.tid = 903}, "first", 902}, 28);
    assert_int_equal(tid_of(&bench, bench.batch->records.at[0].woken), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_of_every_shape),
        cmocka_unit_test(probes_made_by_perf),
        cmocka_unit_test(a_numbered_entry_and_return_at_one_address_are_one_function),
        cmocka_unit_test(a_return_through_a_stub_counts_once),
        cmocka_unit_test(switches_have_states),
        cmocka_unit_test(each_wakeup_counts_once),
        cmocka_unit_test(wakeups_of_outsiders_can_be_left_out),
        cmocka_unit_test(tids_of_the_root_namespace_are_translated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
