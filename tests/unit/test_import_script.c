#include <sys/mman.h>

#include "analysis/stacks/inlines.h"
#include "base/file.h"
#include "import/import.h"
#include "import/script_syntax.h"
#include "support/check.h"

/* Keeps the one batch that a short text gives. */
struct listing {
    struct sink sink;
    struct dict *dict;
    struct batch all;
    struct buffer text;
};

static struct error *keep(struct sink *sink, const struct batch *batch) {
    struct batch *all = &((struct listing *)sink)->all;
    vec_each (record, &batch->records)
        vec_push(&all->records, *record);
    vec_each (value, &batch->values)
        vec_push(&all->values, *value);
    buffer_bytes(&all->texts, batch->texts.at, batch->texts.count);
    return NULL;
}

static void listing_deinit(struct listing *listing) {
    dict_destroy(listing->dict);
    batch_deinit(&listing->all);
    buffer_deinit(&listing->text);
}

static struct error *read_text(const char *text, struct listing *ret) {
    *ret = (struct listing){{keep}, dict_create()};
    AUTO_CLOSE int fd = memfd_create("text", 0);
    assert_true(file_write_all(fd, text, strlen(text)));
    lseek(fd, 0, SEEK_SET);
    AUTO(stream_deinit) struct stream stream;
    stream_init(&stream, fd, NULL);
    return import_script(&(struct import){&stream, ret->dict, &ret->sink});
}

static void list_stack(const struct dict *dict, stack_id stack, struct buffer *out) {
    AUTO(vec_free) inline_chain chain = {0};
    for (; stack; stack = dict_stack_parent(dict, stack)) {
        inlines_expand(dict, dict_stack_frame(dict, stack), true, &chain);
        vec_each (step, &chain) {
            const struct location_key *place = &dict->locations.at[step->location].key;
            buffer_printf(out, " %s", dict_symbol_name(dict, step->symbol));
            if (place->line)
                buffer_printf(out, "|%s:%u", dict_text(dict, dict->files.at[place->file].key),
                              place->line);
        }
        if (stack != STACK_TRUNCATED)
            buffer_printf(
                out, "@%s",
                dict_image_name(dict, dict_symbol_image(dict, dict_stack_symbol(dict, stack))));
    }
}

static void list_hit(struct listing *listing, const struct record *hit) {
    static const char *const kinds[] = {"mark", "start", "end", "entry", "return"};
    const struct point *point = &listing->dict->points.at[hit->point];
    buffer_printf(&listing->text, "%s %s", kinds[point->key.kind],
                  dict_text(listing->dict, point->key.name));
    for (size_t i = 0; i < point->fields.count; i++) {
        uint64_t value = listing->all.values.at[hit->first_value + i];
        enum field_type type = point->fields.at[i].type;
        buffer_printf(&listing->text, " %s=", dict_text(listing->dict, point->fields.at[i].name));
        if (type == FIELD_STRING)
            buffer_printf(&listing->text, "'%s'", batch_text(&listing->all, value));
        else
            buffer_printf(&listing->text,
                          type == FIELD_HEX      ? "%#lx"
                          : type == FIELD_SIGNED ? "%ld"
                                                 : "%lu",
                          value);
    }
}

static const char *list(struct listing *listing, uint32_t kinds) {
    const struct dict *dict = listing->dict;
    struct buffer *out = &listing->text;
    out->count = 0;
    vec_each (record, &listing->all.records) {
        if (!(kinds & KIND(record->kind)))
            continue;
        int32_t tid = dict->threads.at[record->thread].tid;
        if (record->kind == RECORD_SAMPLE) {
            buffer_printf(out, "%lu", record->weight);
            list_stack(dict, record->stack, out);
        } else if (record->kind == RECORD_HIT) {
            list_hit(listing, record);
        } else if (record->kind == RECORD_WAKEUP) {
            buffer_printf(out, "%d wakes %d", tid, dict->threads.at[record->woken].tid);
        } else if (record->kind == RECORD_SWITCH_OUT) {
            buffer_printf(out, "out %d %c", tid, "SRDTX"[record->state]);
        } else {
            buffer_printf(out, "in %d %s", tid, dict_text(dict, record->comm));
        }
        buffer_char(out, '\n');
    }
    return buffer_string(out);
}

static void expect(const char *text, uint32_t kinds, const char *expected, uint64_t bad_lines) {
    AUTO(listing_deinit) struct listing listing;
    assert_ok(read_text(text, &listing));
    assert_string_equal(list(&listing, kinds), expected);
    assert_int_equal(listing.dict->counters[COUNTER_BAD_LINES], bad_lines);
}

#define SAMPLES KIND(RECORD_SAMPLE)

/* Prints heads as perf does, with every choice of fields, and reads them back. */
TEST(heads_survive_any_name_and_fields) {
    static const char *const names[] = {
        "app",           "FS Broker 5906", "77",      "k/[2]",   "dd",      "[ET_NET 0]",
        "rs:main Q:Reg", "kworker/0:1",    "v1.5: x", "note: a", "a [001]", "U"};
    static const char *const events[] = {"cycles:u", "cpu/event=0x3c,umask=0/pp", "sched:x"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint64_t choice = random_next(&seed), period = random_next(&seed) >> (choice >> 58);
        const char *name = names[(choice >> 8) % COUNT_OF(names)];
        const char *event = events[(choice >> 16) % COUNT_OF(events)];
        int tid = (int)(random_next(&seed) % (choice & 32 ? 4000000 : 100));
        bool has_pid = choice & 1, has_cpu = choice & 2, has_time = choice & 4;
        bool has_period = choice & 8;
        AUTO(buffer_deinit) struct buffer line = {0};
        buffer_printf(&line, choice & 16 ? "%16s " : "%s ", name);
        if (has_pid)
            buffer_printf(&line, "%5d/%-5d ", 42, tid);
        else
            buffer_printf(&line, choice & 64 ? "%5d " : "%7d ", tid);
        buffer_printf(&line, "%s%s", has_cpu ? "[007] " : "", has_time ? "   12.000345: " : "");
        if (has_period)
            buffer_printf(&line, "%10lu ", period);
        buffer_printf(&line, "%12s:  %16x main+0x1 (/bin/app)", event, 0x1234);

        struct script_head head;
        script_parse_head((struct slice){line.at, line.count}, &head);
        if (!head.is_certain || !slice_is(head.comm, name) || !slice_is(head.event, event) ||
            head.tid != tid || head.pid != (has_pid ? 42 : -1) ||
            head.cpu != (has_cpu ? 7 : UINT32_MAX) ||
            head.time_ns != (has_time ? 12000345000 : 0) || head.has_period != has_period ||
            (has_period && head.period != period))
            fail_msg("misread: %s", buffer_string(&line));
    }
}

TEST(frames_keep_odd_symbols_and_paths) {
    expect("a 1 1.000000: 5 cycles:\n"
           "\t  10 f(int, g (*)())+0x4 (/opt/My App (x86)/lib one.so)\n"
           "\t  20 Lx;::cut( (/tmp/perf-1.map)\n"
           "\t  30  (/lib/libc.so.6)\n"
           "\t  40 (anonymous namespace)::h (/tmp/app (deleted))\n"
           "\t  50 _start (/tmp/app)",
           SAMPLES,
           "5 f(int, g (*)())@lib one.so Lx;::cut(@perf-1.map [unknown]@libc.so.6 "
           "(anonymous namespace)::h@app _start@app\n",
           0);
}

TEST(inlined_frames_and_source_lines_become_locations) {
    expect(
        "a 1 1.000000: 5 cycles:\n"
        "\t    11ec in+0x1c\n  p.c:3 (inlined)\n"
        "\t    11ec f+0x1c (/p)\n  p.c:4\n"
        "\t   27249 __libc_start_call_main+0x79 (/libc.so.6)\n  libc.so.6[27249]\n"
        "\t   27304 __libc_start_main_impl+0x84 (inlined)\n\n"
        "a 1 1.000001: 6 cycles:\n\t    2010 run+0x10 (inlined)\n\n"
        "a 1 1.000002: 7 cycles:\n\t    2020 job::run+0x20 (/p)\n\n",
        SAMPLES,
        "5 in|p.c:3 f|p.c:4@p __libc_start_call_main@libc.so.6 __libc_start_main_impl@libc.so.6\n"
        "6 job::run@p [truncated]\n7 job::run@p [truncated]\n",
        0);
}

TEST(the_data_address_is_not_the_sampled_one) {
    expect("a 1 1.000000: 1 page-faults:      7f0000001000 table+0x0 (/p)             1234 f+0x4 "
           "(/p)\n"
           "a 1 1.000001: 1 page-faults:      7f0000001000 table+0x0 (/p)\n\t 1234 g+0x4 (/p)\n",
           SAMPLES, "1 f@p [truncated]\n1 g@p [truncated]\n", 0);
}

/* As perf 4.12 to 6.16 print them. Most need hardware that a test cannot count on. */
static const char *const trailing_fields[] = {
    " ABI:2    AX:0x5b7c2    BX:0x3fc9c73487712303 ",
    "   AX:0x1    IP:0x4005d0 ",
    " 0x4005d0/0x4005e0/P/-/-/3  0x4005f0/0x400500/M/X/A/0/COND/- ",
    " 0x5d0(/p)/0x5e0(/p)/P/-/-/0/CALL ",
    " g+0x4/h+0x0/PN/-/-/1/RET/NON_SPEC_CORRECT_PATH ",
    " ilen: 3 insn: 83 c0 01",
    " insn:",
    "\t\tadd %eax, (%rbx)",
    "       1f3c5d000",
    "               0 N/A 4K",
    " 2M",
    "\t IPC: 0.50 (10/20) ",
    " ABI:2    AX:0x0  ilen: 1        1f3c5d000 4K\t IPC: 1.00 (1/1) ",
    ("\n\tmain+12:\n\t00000000004005d0\tinsn: 75 e6   \t# PRED 3 cycles\n\t... not reaching sample "
     "..."),
    ("\n      BPF output: 0000: 48 69 00 00  Hi..\n                  0008: 00 00  ..\n"
     "      BPF string: \"Hi\""),
    "\n|2        b 7 2.000000: 1 cycles:",
    "\na 1 1.000000: \tmetric:    0.53  insn per cycle",
};

TEST(fields_after_the_frame_are_passed_over) {
    static const char *const shapes[][2] = {
        {"             1234 f+0x4 (/p)", "5 f@p [truncated]\n"},
        {"             1234 f", "5 f@[unknown] [truncated]\n"},
        {"             1234 f+0x4 (/p)\n  p.c:2", "5 f|p.c:2@p [truncated]\n"},
        {"\n\t            1234 f (/p)\n\t              20 _start (/p)\n", "5 f@p _start@p\n"},
    };
    for (size_t field = 0; field < COUNT_OF(trailing_fields); field++) {
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            AUTO_FREE char *sample =
                xasprintf("a 1 1.000000: 5 cycles: %s%s\n", shapes[i][0], trailing_fields[field]);
            AUTO_FREE char *text = xasprintf("%s%s", sample, sample);
            AUTO_FREE char *expected = xasprintf("%s%s", shapes[i][1], shapes[i][1]);
            expect(text, SAMPLES, expected, 0);
        }
    }
}

TEST(fields_before_the_frame_are_passed_over) {
    expect("VM:  700 VCPU:001 a 1 1.000000: 5 cycles:   call                 7f0000001000"
           "      1e05080021 |OP LOAD|LVL L1 hit|SNP None              31 /a.slice"
           "             1234 f (/p)\n"
           "a 1 1.000001: 6 cycles:     7f0000001000      1e05080021 |OP LOAD|LVL L1 hit\n",
           SAMPLES, "5 f@p [truncated]\n6 [unknown]@[unknown] [truncated]\n", 0);
    expect("a 1 1.000000: x:y: n=4               0              31             1234 f (/p) 4K\n"
           "a 1 1.000001: x:z: size 4K\n",
           KIND(RECORD_HIT), "mark y n=4\nmark z text='size 4K'\n", 0);
}

TEST(samples_need_no_head) {
    expect("\n\t            11ec f\n\t 20 _start\n\n\n\t            11ec f\n\t 20 _start\n",
           SAMPLES, "1 f@[unknown] _start@[unknown]\n1 f@[unknown] _start@[unknown]\n", 0);
    expect("     55ee5ff4f1f0 f\n     55ee5ff4f1f0 f\n", SAMPLES,
           "1 f@[unknown] [truncated]\n1 f@[unknown] [truncated]\n", 0);
}

TEST(text_as_people_save_it_reads_the_same) {
    const char *expected = "5 f@p _start@p\n6 f@p _start@p\n";
    expect("\xef\xbb\xbf"
           "a 1 1.000000: 5 cycles: \r\n\t10 f (/p)\r\n\t20 _start (/p)\r\n"
           "a 1 1.000001: 6 cycles: \r\n    10 f (/p)\r\n    20 _start (/p)\r\n",
           SAMPLES, expected, 0);
    expect("Run 7: the slow one\n\na 1 1.000000: 5 cycles:\n\n\t10 f (/p)\n\n\t20 _start (/p)\n\n\n"
           "a 1 1.000001: 6 cycles:\n\n\t10 f (/p)\n\n\t20 _start (/p)\n",
           SAMPLES, expected, 1);
}

TEST(cut_text_gives_no_false_sample_or_name) {
    expect("\t30 g (/p)\n\t20 _start (/p)\n\na 1 1.000000: 5 cycles:\n\t10 f (/p)\n\t20 _sta",
           SAMPLES, "5 f@p [truncated]\n", 3);
    expect("a 1 1.000000: 5 cycles:\n\t10 f (/p)\n\na 1 1.000001: 10", SAMPLES,
           "5 f@p [truncated]\n", 1);
}

TEST(a_payload_reads_the_same_once_its_frame_is_known) {
    static const char sample[] = "a 1 1.000000: x:y: n=4               0             1234 f (/p)\n"
                                 "a 1 1.000000: x:y: n=5             1234 f (/p) 4K\n"
                                 "a 1 1.000000: x:z: at AX:0x1 of 4K\n";
    AUTO_FREE char *text = xasprintf("%s%s", sample, sample);
#define HITS "mark y n=4\nmark y n=5\nmark z text='at AX:0x1 of 4K'\n"
    expect(text, KIND(RECORD_HIT), HITS HITS, 0);
#define LEAVES "1 f@p [truncated]\n1 f@p [truncated]\n1 [unknown]@[unknown] [truncated]\n"
    expect(text, SAMPLES, LEAVES LEAVES, 0);
}

TEST(words_end_at_blanks_alone) {
    static const char bytes[] = "    \taaaaaaaaaaaaaaaa!\x01\x1f\x80\xa0\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char line[41] = {0};
        size_t indent = random_next(&seed) % 12;
        memset(line, ' ', indent);
        for (size_t i = indent, end = random_next(&seed) % sizeof line; i < end; i++)
            line[i] = bytes[random_next(&seed) % strlen(bytes)];
        struct slice rest = {line, strlen(line)}, word = slice_cut_word(&rest);
        assert_ptr_equal(word.at, line + strspn(line, " \t"));
        assert_int_equal(word.length, strcspn(word.at, " \t"));
    }
}

TEST(payloads_become_fields) {
    expect("a 1 [000] 1.000000: sdt_x:job_start: (10) arg1=-3 arg2=18446744073709551615\n"
           "a 1 [000] 1.000001: sdt_x:job_end_1: (20) s=\"a b=c\" p=0x1f mode=0644\n"
           "a 1 [000] 1.000002: probe_x:io_start: (30)\n"
           "a 1 [000] 1.000003: probe_x:io_start__return: (30 <- 99)\n"
           "a 1 [000] 1.000004: probe_x:io_start__return: (8 <- 99)\n"
           "a 1 [000] 1.000005: syscalls:sys_enter_close: fd: 0x00000003, n: 4\n"
           "a 1 [000] 1.000006: block:issue: 259,76 R () [fio] ffffffff8beead90 go "
           "([kernel.kallsyms])\n"
           "a 1 [000] 1.000007: 1 cycles:upp: ffffffff8beead90 go ([kernel.kallsyms])\n",
           KIND(RECORD_HIT),
           "start job arg1=-3 arg2=18446744073709551615\n"
           "end job s='a b=c' p=0x1f mode='0644'\n"
           "mark io_start\nreturn io_start\n"
           "mark sys_enter_close fd=0x3 n=4\n"
           "mark issue text='259,76 R () [fio]'\n",
           0);
}

TEST(numbered_copies_of_a_function_join_it_and_namesakes_do_not) {
    expect("a 1 1.000000: probe_x:f_1: (20)\na 1 1.000001: probe_x:f_2: (20 <- 91)\n"
           "a 1 1.000002: probe_x:f: (10)\na 1 1.000003: probe_x:f__return: (10 <- 92)\n"
           "a 1 1.000004: probe_x:f_7: (30)\na 1 1.000005: probe_x:f_7__return: (30 <- 93)\n"
           "a 1 1.000006: probe_x:f_8: (40)\n"
           "a 1 1.000007: probe_x:g: (50)\na 1 1.000008: probe_x:g_1: (50)\n"
           "a 1 1.000009: probe_x:g__return: (50 <- 94)\n",
           KIND(RECORD_HIT),
           "mark f\nreturn f\nmark f\nreturn f\nmark f_7\nreturn f_7\nmark f_8\n"
           "mark g\nmark g_1\nreturn g\n",
           0);
}

TEST(each_switch_and_wakeup_is_given_once) {
    expect("a b 1 [000] 1.000000: sched:sched_waking: comm=c d pid=2 prio=120 target_cpu=000\n"
           "a b 1 [000] 1.000001: sched:sched_waking: comm=c d pid=2 prio=120 target_cpu=000\n"
           "a b 1 [000] 1.000100: sched:sched_wakeup: comm=c d pid=2 prio=120 target_cpu=000\n"
           "a b 1 [000] 1.000200: sched:sched_switch: prev_comm=a b prev_pid=1 prev_prio=120 "
           "prev_state=D ==> next_comm=c d next_pid=2 next_prio=120\n"
           "a b 1 [000] 1.000201: PERF_RECORD_SWITCH OUT\n"
           "c d 2 [000] 1.000202: PERF_RECORD_SWITCH IN\n"
           "c d 2 [000] 1.000300: sched:sched_switch: c d:2 [120] R ==> kworker/0:1:9 [120]\n"
           "c d 2 [000] 1.000301: PERF_RECORD_SWITCH OUT preempt\n"
           "c d 2 [000] 1.000400: PERF_RECORD_SWITCH IN\n",
           KINDS_SWITCH | KIND(RECORD_WAKEUP),
           "1 wakes 2\nout 1 D\nin 2 c d\nout 2 R\nin 9 kworker/0:1\nin 2 c d\n", 0);
}

TEST(task_lines_give_processes_lifetimes_and_loss) {
    AUTO(listing_deinit) struct listing listing;
    assert_ok(read_text("a 5 1.000000: PERF_RECORD_FORK(5:6):(5:5)\n"
                        "b:1 6 1.000001: PERF_RECORD_COMM: b:1:5/6\n"
                        "b:1 6 1.000002: 1 cycles:\n"
                        "b:1 6 1.000003: PERF_RECORD_EXIT(5:6):(4:4)\n"
                        "a 5 1.000004: PERF_RECORD_LOST lost 17\n"
                        "a 5 1.000005: PERF_RECORD_FORK(6:6):(5:5)\n"
                        "a 6 1.000006: 1 cycles:\nPERF_RECORD_FINISHED_ROUND\n",
                        &listing));
    const struct dict *dict = listing.dict;
    thread_id first = listing.all.records.at[0].thread;
    thread_id second = vec_last(&listing.all.records)->thread;
    assert_int_equal(dict_thread_process(dict, first)->pid, 5);
    assert_int_equal(dict->threads.at[first].end_ns, 1000003000);
    assert_string_equal(dict_text(dict, dict->threads.at[first].name), "b:1");
    assert_int_equal(dict_thread_process(dict, second)->pid, 6);
    assert_int_equal(dict->counters[COUNTER_LOST_SAMPLES], 17);
    assert_int_equal(dict->counters[COUNTER_BAD_LINES], 0);
}

static void expect_error(const char *text, const char *fragment) {
    AUTO(listing_deinit) struct listing listing;
    assert_fails(read_text(text, &listing), fragment);
}

TEST(what_cannot_be_read_is_an_error) {
    expect_error("Dear reader,\nthis has 3 lines: none\nof them a sample\n", "line 1 is \"Dear");
    expect_error("Warning: 12 things happened\ncafe babe\n", "line 1");
    expect_error("all: app\n\tcc -o app app.c\nError: bad face\n", "line 1");
    expect_error("# only : a header\n", "no samples");
    AUTO(buffer_deinit) struct buffer text = {0};
    memset(buffer_claim(&text, IMPORT_LINE_LIMIT + 1), 'x', IMPORT_LINE_LIMIT + 1);
    expect_error(buffer_string(&text), "longer than the limit");
    text.count = 0;
    for (int i = 0; i < IMPORT_EVENT_LIMIT + 2; i++)
        buffer_printf(&text, "a 1 1.000000: 1 r%d:\n", i);
    expect_error(buffer_string(&text), "limit of 4096 events");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heads_survive_any_name_and_fields),
        cmocka_unit_test(frames_keep_odd_symbols_and_paths),
        cmocka_unit_test(inlined_frames_and_source_lines_become_locations),
        cmocka_unit_test(the_data_address_is_not_the_sampled_one),
        cmocka_unit_test(fields_after_the_frame_are_passed_over),
        cmocka_unit_test(fields_before_the_frame_are_passed_over),
        cmocka_unit_test(samples_need_no_head),
        cmocka_unit_test(text_as_people_save_it_reads_the_same),
        cmocka_unit_test(cut_text_gives_no_false_sample_or_name),
        cmocka_unit_test(a_payload_reads_the_same_once_its_frame_is_known),
        cmocka_unit_test(words_end_at_blanks_alone),
        cmocka_unit_test(payloads_become_fields),
        cmocka_unit_test(numbered_copies_of_a_function_join_it_and_namesakes_do_not),
        cmocka_unit_test(each_switch_and_wakeup_is_given_once),
        cmocka_unit_test(task_lines_give_processes_lifetimes_and_loss),
        cmocka_unit_test(what_cannot_be_read_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
