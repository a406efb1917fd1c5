#include "analysis/views/summary_parallel.h"
#include "analysis/views/view.h"
#include "base/clock.h"
#include "support/check.h"
#include "support/fake_run.h"

#define MS NS_PER_MS
#define REGION "libgomp.so.1!gomp_thread_start;"

/* Samples of llama.cpp's 64 threads at 200 Hz, from a published MAQAO report. */
static const char *const llama_stacks[] = {"main",
                                           "libomp.so!wait",
                                           "libamath.so!expf",
                                           "libc.so.6!sched_yield",
                                           "libc.so.6!pthread_mutex_lock",
                                           "libc.so.6!fread",
                                           "libc.so.6!malloc",
                                           "libggml-base.so!f",
                                           "libggml-cpu.so!f",
                                           "libllama.so!f",
                                           "libstdc++.so.6!f"};
static const uint16_t llama_samples[64][COUNT_OF(llama_stacks)] = {
    {1, 143, 1, 4, 9, 5, 18, 1, 632, 30, 10}, {0, 168, 1, 2, 17, 0, 0, 2, 428, 0, 0},
    {0, 180, 0, 0, 11, 0, 0, 1, 414, 0, 0},   {0, 199, 0, 1, 11, 0, 0, 2, 418, 0, 0},
    {0, 219, 1, 0, 15, 0, 0, 1, 382, 0, 0},   {0, 181, 0, 4, 21, 0, 0, 1, 412, 0, 0},
    {0, 180, 1, 0, 19, 0, 1, 4, 400, 0, 0},   {0, 187, 1, 1, 26, 0, 0, 3, 411, 0, 0},
    {0, 184, 1, 1, 13, 0, 1, 2, 419, 0, 0},   {0, 180, 0, 4, 23, 0, 0, 1, 405, 0, 0},
    {0, 181, 1, 3, 20, 0, 0, 2, 406, 0, 0},   {0, 174, 0, 2, 15, 0, 0, 2, 415, 0, 0},
    {0, 245, 1, 3, 8, 0, 0, 1, 405, 0, 0},    {0, 183, 1, 3, 13, 0, 0, 2, 415, 0, 0},
    {0, 201, 1, 3, 18, 0, 0, 1, 392, 0, 0},   {0, 204, 0, 3, 19, 0, 1, 3, 396, 0, 0},
    {0, 179, 2, 2, 16, 0, 1, 1, 427, 0, 0},   {0, 193, 2, 2, 25, 0, 0, 3, 395, 0, 0},
    {0, 178, 2, 4, 18, 0, 1, 2, 387, 0, 0},   {0, 155, 0, 2, 18, 0, 0, 4, 427, 0, 0},
    {0, 171, 1, 2, 20, 0, 0, 2, 433, 0, 0},   {0, 169, 1, 0, 14, 0, 0, 3, 436, 0, 0},
    {0, 166, 2, 1, 24, 0, 0, 4, 423, 0, 0},   {0, 168, 1, 0, 25, 0, 0, 2, 414, 0, 0},
    {0, 201, 1, 2, 15, 0, 0, 1, 404, 0, 0},   {0, 181, 2, 2, 14, 0, 0, 3, 412, 0, 0},
    {0, 178, 0, 3, 22, 0, 0, 2, 420, 0, 0},   {0, 192, 2, 3, 18, 0, 0, 1, 392, 0, 0},
    {0, 201, 1, 1, 24, 0, 0, 0, 404, 0, 0},   {0, 164, 1, 2, 22, 0, 0, 3, 403, 0, 0},
    {0, 179, 0, 0, 22, 0, 0, 3, 408, 0, 0},   {0, 186, 1, 3, 21, 0, 0, 4, 407, 0, 0},
    {0, 203, 0, 5, 13, 0, 0, 2, 393, 0, 0},   {0, 178, 0, 3, 30, 0, 0, 2, 403, 0, 0},
    {0, 168, 1, 2, 20, 0, 0, 3, 422, 0, 0},   {0, 177, 0, 0, 25, 0, 1, 0, 414, 0, 0},
    {0, 172, 0, 2, 28, 0, 1, 2, 415, 0, 0},   {0, 150, 0, 2, 15, 0, 0, 6, 450, 0, 0},
    {0, 153, 1, 1, 26, 0, 0, 3, 409, 0, 0},   {0, 160, 1, 0, 20, 0, 0, 2, 432, 0, 0},
    {0, 189, 0, 4, 14, 0, 0, 0, 433, 0, 0},   {0, 165, 0, 2, 28, 0, 0, 6, 410, 0, 0},
    {0, 161, 0, 1, 16, 0, 0, 5, 420, 0, 0},   {0, 171, 0, 2, 24, 0, 0, 8, 415, 0, 0},
    {0, 221, 0, 3, 22, 0, 0, 2, 387, 0, 0},   {0, 166, 0, 2, 23, 0, 0, 4, 404, 0, 0},
    {0, 164, 0, 1, 10, 0, 0, 3, 443, 0, 0},   {0, 203, 0, 1, 11, 0, 0, 1, 406, 0, 0},
    {0, 254, 1, 4, 5, 0, 0, 0, 402, 0, 0},    {0, 225, 0, 0, 14, 0, 0, 1, 386, 0, 0},
    {0, 185, 0, 4, 11, 0, 0, 2, 422, 0, 0},   {0, 191, 0, 2, 11, 0, 0, 1, 436, 0, 0},
    {0, 209, 1, 3, 12, 0, 0, 0, 415, 0, 0},   {0, 159, 0, 0, 20, 0, 0, 4, 427, 0, 0},
    {0, 199, 0, 0, 23, 0, 0, 3, 407, 0, 0},   {0, 196, 0, 1, 23, 0, 0, 1, 428, 0, 0},
    {0, 201, 0, 3, 5, 0, 0, 0, 431, 0, 0},    {0, 179, 0, 0, 17, 0, 0, 3, 418, 0, 0},
    {0, 182, 0, 1, 13, 0, 0, 4, 402, 0, 0},   {0, 176, 0, 0, 13, 0, 0, 1, 444, 0, 0},
    {0, 205, 0, 1, 8, 0, 0, 1, 420, 0, 0},    {0, 173, 0, 3, 21, 0, 0, 0, 429, 0, 0},
    {0, 186, 1, 2, 22, 0, 0, 2, 415, 0, 0},   {0, 175, 0, 1, 13, 0, 0, 2, 425, 0, 0}};

struct fixture {
    struct run *runs[2];
    size_t run_count;
    struct report *report;
};

static void fixture_deinit(struct fixture *fixture) {
    report_destroy(fixture->report);
    for (size_t i = 0; i < fixture->run_count; i++)
        run_destroy(fixture->runs[i]);
}

#define FIXTURE(name, source)                                                                      \
    AUTO(fixture_deinit) struct fixture name = {{fake_run(source, NULL)}, 1}

static void ask(struct fixture *fixture, const char *name, struct view_options options) {
    report_destroy(fixture->report);
    if (!strcmp(name, "summary")) {
        fixture->report = report_create(name);
        assert_ok(summary_add_categories(fixture->runs[0], &options, fixture->report));
        return;
    }
    const struct view *view;
    assert_ok(view_find(name, &view));
    assert_ok(view_build(view, fixture->runs, fixture->run_count, &options, &fixture->report));
}

static const struct cell *cell(const struct fixture *fixture, const char *table_key, size_t row,
                               const char *key, const char *member) {
    const struct table *table = report_find_table(fixture->report, table_key);
    int column = table_find_column(table, key, member);
    assert_true(column >= 0 && row < table_row_count(table));
    return table_cell(table, row, (size_t)column);
}

static size_t row_count(const struct fixture *fixture, const char *table_key) {
    return table_row_count(report_find_table(fixture->report, table_key));
}

#define assert_real(expected, ...) assert_float_equal(cell(__VA_ARGS__)->real, expected, 0.005)
#define assert_text(expected, ...) assert_string_equal(cell(__VA_ARGS__, NULL)->text, expected)
#define assert_number(expected, ...) assert_int_equal(cell(__VA_ARGS__, NULL)->integer, expected)

static void assert_findings(struct memory_source *source, const char *expected) {
    FIXTURE(f, source);
    ask(&f, "summary", (struct view_options){0});
    AUTO(buffer_deinit) struct buffer kinds = {0};
    for (size_t row = 0; row < row_count(&f, "findings"); row++)
        buffer_printf(&kinds, "%s%s", row ? " " : "",
                      cell(&f, "findings", row, "kind", NULL)->text);
    assert_string_equal(buffer_string(&kinds), expected);
}

static void work(struct memory_source *source, int tid, const char *frames, uint32_t ms) {
    fake_samples(source, fake_thread(source->source.dict, 1, tid, "app"), 0, frames, ms, MS);
}

/* Every rank has the same pid, as ranks on different nodes may. */
static thread_id add_rank(struct memory_source *source, int rank, int node) {
    struct dict *dict = source->source.dict;
    AUTO_FREE char *host = xasprintf("node%d", node);
    struct origin origin = dict->origins.at[0];
    origin.host = dict_add_string(dict, host);
    struct process process = {dict_add_origin(dict, origin), .pid = 7, .rank = rank};
    return dict_add_thread(dict, (struct thread){dict_add_process(dict, process), .tid = 7});
}

static struct memory_source *mpi_job(int ranks, int slow_rank) {
    struct memory_source *source = fake_source();
    for (int rank = ranks - 1; rank >= 0; rank--) {
        thread_id thread = add_rank(source, rank, rank / 2);
        uint32_t ms = rank == slow_rank ? 900 : 500 + rank % 7;
        fake_samples(source, thread, 0, "main;solve", ms, MS);
        fake_samples(source, thread, 0,
                     "main;libmpi_mpifh.so!mpi_allreduce_;libmpi.so!PMPI_Wait;libc.so.6!poll",
                     1000 - ms, MS);
    }
    return source;
}

static void add_switch(struct memory_source *source, thread_id thread, uint64_t ms, uint32_t cpu,
                       enum record_kind kind, enum thread_state why) {
    source->source.dict->origins.at[0].flags |= ORIGIN_SWITCHES;
    vec_push(&source->batch.records,
             (struct record){
                 .kind = kind, .time_ns = ms * MS, .thread = thread, .cpu = cpu, .state = why});
}

static void run_on(struct memory_source *source, thread_id thread, uint64_t from_ms, uint64_t to_ms,
                   uint32_t cpu, enum thread_state why) {
    add_switch(source, thread, from_ms, cpu, RECORD_SWITCH_IN, 0);
    add_switch(source, thread, to_ms, cpu, RECORD_SWITCH_OUT, why);
}

TEST(threads_sum_up_as_in_a_published_report) {
    struct memory_source *source = fake_source();
    for (int thread = 0; thread < 64; thread++)
        for (size_t i = 0; i < COUNT_OF(llama_stacks); i++)
            fake_samples(source, fake_thread(source->source.dict, 1, 1 + thread, "llama"), 0,
                         llama_stacks[i], llama_samples[thread][i], 5 * MS);
    FIXTURE(f, source);
    ask(&f, "categories", (struct view_options){.libraries = {(const char *[]){"libllama*"}, 1}});
    assert_int_equal(row_count(&f, "rows"), 3 + 64);
    for (size_t row = 0; row < 3; row++) {
        assert_real(4.27, &f, "rows", row, "seconds", NULL);
        assert_real(29.44, &f, "rows", row, "percent", "OMP");
        assert_real(2.83, &f, "rows", row, "percent", "Pthread");
        assert_real(66.81, &f, "rows", row, "percent", "libggml-cpu.so");
        assert_real(0.08, &f, "rows", row, "percent", "libllama.so");
    }
    ask(&f, "summary", (struct view_options){0});
    assert_real(1.22, &f, "speedups", 0, "perfect_runtimes", NULL);
    assert_real(2.02, &f, "speedups", 0, "perfect_balance", NULL);
}

TEST(ranks_with_one_pid_stay_apart_and_in_order) {
    FIXTURE(f, mpi_job(4, 2));
    ask(&f, "categories", (struct view_options){0});
    assert_int_equal(row_count(&f, "rows"), 1 + 2 + 4 + 4);
    assert_text("node1", &f, "rows", 6, "name");
    assert_number(2, &f, "rows", 7, "rank");
    assert_real(10, &f, "rows", 7, "percent", "MPI");
    ask(&f, "functions", (struct view_options){0});
    assert_text("solve", &f, "rows", 0, "symbol");
    assert_real(0.5, &f, "rows", 0, "min_seconds", NULL);
    assert_real(0.6, &f, "rows", 0, "mean_seconds", NULL);
    assert_real(0.9, &f, "rows", 0, "max_seconds", NULL);
    assert_number(2, &f, "rows", 0, "slowest_rank");
    assert_text("MPI_Allreduce", &f, "mpi_calls", 0, "call");
    assert_real(0.1, &f, "mpi_calls", 0, "min_seconds", NULL);
}

TEST(text_shows_the_slow_rank_among_thousands) {
    FIXTURE(f, mpi_job(4096, 1234));
    ask(&f, "categories", (struct view_options){.for_text = true});
    assert_in_range(row_count(&f, "rows"), 10, 40);
    assert_number(1234, &f, "rows", 2, "rank");
}

TEST(a_thread_lists_ten_functions_and_the_rest) {
    struct memory_source *source = fake_source();
    for (char name[] = "a"; *name < 'm'; name[0]++)
        work(source, 1, name, 100 + *name - 'a');
    work(source, 2, "a", 500);
    FIXTURE(f, source);
    ask(&f, "functions", (struct view_options){0});
    assert_text("l", &f, "threads", 0, "symbol");
    assert_text("[other functions]", &f, "threads", 10, "symbol");
    assert_real(0.201, &f, "threads", 10, "seconds", NULL);
    assert_text("l", &f, "rows", 1, "symbol");
    assert_real(0, &f, "rows", 1, "min_seconds", NULL);
}

TEST(cycles_become_seconds_by_the_best_means) {
    for (int means = 0; means < 5; means++) {
        struct memory_source *source = fake_source();
        struct dict *dict = source->source.dict;
        thread_id thread = fake_thread(dict, 1, 1, "app");
        event_id cycles = dict_add_event(dict, "cycles:u");
        fake_samples(source, thread, cycles, "main", 100, 1000000);
        dict->origins.at[0].cpu_mhz = means >= 1 ? 1000 : 0;
        dict->events.at[cycles].frequency_hz = means >= 2 ? 500 : 0;
        dict->counters[COUNTER_TARGET_CPU_NS] = means >= 3 ? 300 * MS : 0;
        if (means == 4)
            run_on(source, thread, 100, 500, 0, STATE_EXITED);
        struct filter filter = {.events = {(char *[]){"cycles"}, 1}};
        AUTO(fixture_deinit) struct fixture f = {{fake_run(source, &filter)}, 1};
        ask(&f, "categories", (struct view_options){0});
        assert_real(100, &f, "rows", 0, "percent", "Binary");
        assert_int_equal(cell(&f, "rows", 0, "seconds", NULL)->is_null, !means);
        if (means)
            assert_real(0.1 * means, &f, "rows", 0, "seconds", NULL);
    }
}

/* 300 ms of computing, 300 ms of page faults, and 400 ms of yielding with one tick in four seen. */
TEST(unsampled_kernel_time_goes_to_nearby_callers) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    dict->events.at[0].flags |= EVENT_KERNEL_DENIED;
    dict->events.at[0].period = MS;
    thread_id thread = fake_thread(dict, 1, 1, "app");
    add_switch(source, thread, 0, 0, RECORD_SWITCH_IN, 0);
    for (uint64_t ms = 1; ms <= 1000; ms++) {
        if ((ms >= 300 && ms < 600) || (ms > 600 && ms % 4))
            continue;
        work(source, 1,
             ms <= 600 ? "main"
             : ms % 8  ? "main;libmpi.so!f;libc.so.6!sched_yield"
                       : "main;libmpi.so!f",
             1);
        vec_last(&source->batch.records)->time_ns = ms * MS;
    }
    FIXTURE(f, source);
    ask(&f, "categories", (struct view_options){0});
    assert_real(1, &f, "rows", 0, "seconds", NULL);
    assert_real(0.6, &f, "rows", 0, "unsampled_seconds", NULL);
    assert_real(40, &f, "rows", 0, "percent", "MPI");
    assert_real(30, &f, "rows", 0, "percent", "System");
    ask(&f, "categories", (struct view_options){.attribution = ATTRIBUTE_LEAF});
    assert_real(5, &f, "rows", 0, "percent", "MPI");
}

/* 500 ms of computing, then 10,000 turns of 20 us, each of which costs 10 us more. Only another
 * thread is ever seen in the call. */
TEST(brief_turns_and_their_switches_go_to_the_caller_that_yields) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    dict->events.at[0].flags |= EVENT_KERNEL_DENIED;
    dict->events.at[0].period = MS;
    dict->counters[COUNTER_TARGET_CPU_NS] = 750 * MS;
    dict->counters[COUNTER_UNCLOCKED_NS] = 50 * MS;
    thread_id thread = fake_thread(dict, 1, 1, "app");
    fake_stack(dict, "main;libmpi.so!MPI_Wait;libc.so.6!sched_yield");
    add_switch(source, thread, 0, 0, RECORD_SWITCH_IN, 0);
    for (uint64_t ms = 1; ms <= 500; ms++) {
        work(source, 1, "main", 1);
        vec_last(&source->batch.records)->time_ns = ms * MS;
    }
    for (uint64_t turn = 0; turn < 10000; turn++) {
        if (turn) {
            add_switch(source, thread, 500, 0, RECORD_SWITCH_IN, 0);
            vec_last(&source->batch.records)->time_ns += turn * 50 * NS_PER_US;
        }
        add_switch(source, thread, 500, 0, RECORD_SWITCH_OUT, STATE_RUNNABLE);
        vec_last(&source->batch.records)->time_ns += (turn * 50 + 20) * NS_PER_US;
    }
    FIXTURE(f, source);
    ask(&f, "categories", (struct view_options){0});
    assert_real(0.8, &f, "rows", 0, "seconds", NULL);
    assert_real(37.5, &f, "rows", 0, "percent", "MPI");
    ask(&f, "threads", (struct view_options){0});
    assert_real(0.8, &f, "rows", 0, "running_seconds", NULL);
    assert_real(100, &f, "rows", 0, "stability_percent", NULL);
}

static struct memory_source *uneven_pool(const char *frames) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    for (int tid = 2; tid <= 4; tid++)
        work(source, tid, frames, tid == 2 ? 900 : 300);
    image_id program = dict_symbol_image(dict, dict_stack_symbol(dict, fake_stack(dict, frames)));
    vec_push(&dict->executions, (struct execution){vec_last(&dict->threads)->process, program});
    return source;
}

TEST(threads_of_a_languages_runtime_are_no_uneven_workers) {
    assert_findings(uneven_pool("main;solve"), "thread_imbalance");
    assert_findings(uneven_pool("runtime.goexit;main.solve"), "");

    struct memory_source *java = fake_source();
    thread_id compiler = fake_thread(java->source.dict, 1, 9, "C2 CompilerThre");
    fake_samples(java, compiler, 0, "libjvm.so!compile", 900, MS);
    work(java, 2, "run", 500);
    work(java, 3, "run", 500);
    FIXTURE(f, java);
    ask(&f, "summary", (struct view_options){0});
    assert_real(1, &f, "speedups", 0, "perfect_runtimes", NULL);
    assert_real(1, &f, "speedups", 0, "perfect_balance", NULL);
}

TEST(threads_follow_their_switches) {
    struct memory_source *source = fake_source();
    thread_id thread = fake_thread(source->source.dict, 1, 1, "app");
    run_on(source, thread, 0, 300, 0, STATE_RUNNABLE);
    run_on(source, thread, 400, 500, 1, STATE_SLEEPING);
    work(source, 2, "never_switched", 10);
    FIXTURE(f, source);
    ask(&f, "threads", (struct view_options){0});
    assert_real(0.4, &f, "rows", 0, "running_seconds", NULL);
    assert_real(0.1, &f, "rows", 0, "waiting_seconds", NULL);
    assert_real(0.5, &f, "rows", 0, "sleeping_seconds", NULL);
    assert_real(75, &f, "rows", 0, "stability_percent", NULL);
    assert_number(1, &f, "rows", 0, "migrations");
    assert_real(1, &f, "rows", 1, "running_seconds", NULL);
}

TEST(two_runs_side_by_side) {
    struct memory_source *one = fake_source(), *two = fake_source();
    work(one, 1, "solve", 800);
    work(one, 1, "libz.so.1!inflate", 200);
    work(two, 1, "solve", 400);
    work(two, 2, "solve", 400);
    work(two, 3, "libopen-pal.so!progress_thread", 1);
    dict_add_image(two->source.dict, "libz.so.1", NULL, IMAGE_LIBRARY);
    two->source.dict->origins.at[0].end_ns = 625 * MS;
    AUTO(fixture_deinit) struct fixture f = {{fake_run(one, NULL), fake_run(two, NULL)}, 2};
    strcpy(f.runs[1]->label, "two");
    ask(&f, "scaling", (struct view_options){0});
    assert_number(2, &f, "rows", 1, "threads");
    assert_real(1.6, &f, "rows", 1, "speedup", NULL);
    assert_real(0.8, &f, "rows", 1, "efficiency", NULL);
    assert_real(1, &f, "functions", 0, "efficiency", "two");
    assert_true(cell(&f, "functions", 1, "speedup", "two")->is_null);
    ask(&f, "libraries", (struct view_options){0});
    assert_false(cell(&f, "rows", 1, "loaded", "fake")->integer);
    assert_true(cell(&f, "rows", 0, "loaded", "two")->integer);
    assert_false(cell(&f, "rows", 0, "sampled", "two")->integer);
    assert_real(20, &f, "rows", 0, "percent", "fake");
    ask(&f, "categories", (struct view_options){0});
    assert_real(0, &f, "rows", 4, "percent", "libz.so");
}

static struct memory_source *omp_job(uint32_t serial_ms, uint32_t first_ms, uint32_t other_ms) {
    struct memory_source *source = fake_source();
    work(source, 1, "main;read_input", serial_ms);
    work(source, 1, "main;libgomp.so.1!GOMP_parallel;main._omp_fn.0", first_ms);
    work(source, 2, REGION "main._omp_fn.0", other_ms);
    return source;
}

/* Two threads take turns of 10 ms on one CPU, or swap between two. */
static struct memory_source *taking_turns(uint32_t cpus) {
    struct memory_source *source = omp_job(1, 500, 500);
    for (uint32_t turn = 0; turn < 100; turn++)
        for (uint32_t cpu = 0; cpu < cpus; cpu++)
            run_on(source, 1 + (turn + cpu) % 2, 10ULL * turn, 10ULL * turn + 10, cpu,
                   STATE_RUNNABLE);
    return source;
}

/* The main thread works from the start, and is joined by another at `joined_ms`. */
static struct memory_source *pool_job(int other_pid, uint64_t joined_ms) {
    struct memory_source *source = fake_source();
    struct dict *dict = source->source.dict;
    thread_id threads[] = {fake_thread(dict, 1, 1, "app"), fake_thread(dict, other_pid, 2, "app")};
    for (uint64_t ms = 0; ms < 1000; ms++)
        for (size_t i = 0; i <= (ms >= joined_ms); i++) {
            fake_samples(source, threads[i], 0, "work", 1, MS);
            vec_last(&source->batch.records)->time_ns = ms * MS;
        }
    return source;
}

TEST(only_workers_that_share_a_job_have_speedups) {
    FIXTURE(threads, pool_job(1, 500));
    ask(&threads, "summary", (struct view_options){0});
    assert_real(1 / 0.75, &threads, "speedups", 0, "perfect_balance", NULL);
    assert_non_null(strstr(cell(&threads, "findings", 0, "evidence", NULL)->text, "for 0.50 s"));
    FIXTURE(server, pool_job(2, 500));
    ask(&server, "summary", (struct view_options){0});
    assert_true(cell(&server, "speedups", 0, "perfect_balance", NULL)->is_null);
    ask(&server, "summary", (struct view_options){.for_text = true});
    assert_null(report_find_table(server.report, "speedups"));
}

TEST(findings_name_each_fault_and_nothing_else) {
    assert_findings(mpi_job(64, 17), "phase_imbalance slow_rank");
    assert_findings(omp_job(500, 400, 400), "serial_time");
    assert_findings(pool_job(1, 400), "serial_time");
    assert_findings(omp_job(10, 800, 200), "phase_imbalance thread_imbalance");
    assert_findings(omp_job(1, 12, 6), "short_run");
    assert_findings(taking_turns(1), "oversubscription");
    assert_findings(taking_turns(2), "unpinned_threads");

    assert_findings(mpi_job(64, -1), "");
    struct memory_source *briefly_crowded = taking_turns(1);
    for (thread_id thread = 1; thread < briefly_crowded->source.dict->threads.count; thread++)
        run_on(briefly_crowded, thread, 1000 + thread, 1001 + thread, 0, STATE_EXITED);
    briefly_crowded->source.dict->origins.at[0].end_ns = 100 * NS_PER_S;
    assert_findings(briefly_crowded, "");
    assert_findings(omp_job(20, 900, 880), "");
    assert_findings(pool_job(1, 100), "");
    assert_findings(pool_job(2, 400), "");
    assert_findings(fake_source(), "");
    struct memory_source *crowded_out = taking_turns(1);
    crowded_out->source.dict->threads.at[1].cpus_allowed = 2;
    assert_findings(crowded_out, "");
    struct memory_source *alone = fake_source();
    work(alone, 1, "main", 500);
    run_on(alone, 1, 0, 500, 0, STATE_RUNNABLE);
    assert_findings(alone, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_sum_up_as_in_a_published_report),
        cmocka_unit_test(ranks_with_one_pid_stay_apart_and_in_order),
        cmocka_unit_test(text_shows_the_slow_rank_among_thousands),
        cmocka_unit_test(a_thread_lists_ten_functions_and_the_rest),
        cmocka_unit_test(cycles_become_seconds_by_the_best_means),
        cmocka_unit_test(unsampled_kernel_time_goes_to_nearby_callers),
        cmocka_unit_test(brief_turns_and_their_switches_go_to_the_caller_that_yields),
        cmocka_unit_test(only_workers_that_share_a_job_have_speedups),
        cmocka_unit_test(threads_of_a_languages_runtime_are_no_uneven_workers),
        cmocka_unit_test(threads_follow_their_switches),
        cmocka_unit_test(two_runs_side_by_side),
        cmocka_unit_test(findings_name_each_fault_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
