#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "object/build_id.h"
#include "object/demangle.h"
#include "object/line_program.h"
#include "resolve/names/jit_map.h"
#include "resolve/names/kallsyms.h"
#include "resolve/names/kernel_lookup.h"
#include "support/check.h"

TEST(names_are_demangled) {
    static const char *const pairs[][2] = {
        {"_ZN2ns4Type6methodEi", "ns::Type::method(int)"},
        {"_Z3maxIiET_S0_S0_", "max<int>(int, int)"},
        {"_Z3fooi.isra.0", "foo(int) [clone .isra.0]"},
        {"_Znwm@plt", "operator new(unsigned long)@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"__grid_MOD_relax", "grid::relax"},
        {"__grid_MOD_relax._omp_fn.0", "grid::relax._omp_fn.0"},
        {"_QMgridPrelax", "grid::relax"},
        {"_QMgridFrelaxPinner", "grid::relax::inner"},
        {"_QPsolve", "solve"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        AUTO_FREE char *name = demangle(pairs[i][0]);
        assert_string_equal(name, pairs[i][1]);
    }
    AUTO_FREE char *bare = demangle_bare("_ZN2ns4Type6methodEi");
    assert_string_equal(bare, "ns::Type::method");
}

TEST(plain_names_are_left) {
    static const char *const names[] = {"",        "_",      "main",  "__libc_start_main", "_Z",
                                        "_QQmain", "dgemm_", "_Read", "__BN_MOD_EXP"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_null(demangle(names[i]));
}

TEST(a_name_that_explodes_is_refused) {
    AUTO(buffer_deinit) struct buffer raw = {0};
    buffer_text(&raw, "_Z1f1AIiE");
    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
        buffer_printf(&raw, "S_IS%c_S%c_E", *last, *last);
    assert_null(demangle(buffer_string(&raw)));
}

TEST(build_ids_match_as_perf_pads_them) {
    assert_true(build_id_matches("0123456789abcdef000000000000000000000000", "0123456789abcdef"));
    assert_false(build_id_matches("0123456789abcdef000000000000000000000001", "0123456789abcdef"));
    assert_false(build_id_matches("0123", "012345"));
    assert_false(build_id_matches(NULL, NULL));
}

static const char *jit_name(const struct jit_map *map, uint64_t addr) {
    const struct jit_entry *entry = jit_map_find(map, addr);
    return entry ? entry->name : "none";
}

TEST(a_jit_map_is_read_as_people_write_it) {
    static const char text[] = "\xef\xbb\xbf"
                               "1000 10 first one\r\n\ntitle\n0x1010 0x10 second\n2000 10 unfini";
    AUTO(jit_map_deinit) struct jit_map map = {0};
    assert_int_equal(jit_map_parse(&map, text, strlen(text), JIT_ANY_TIME), strlen(text) - 14);
    assert_string_equal(jit_name(&map, 0x100f), "first one");
    assert_string_equal(jit_name(&map, 0x1010), "second");
    assert_string_equal(jit_name(&map, 0x1020), "none");
    assert_string_equal(jit_name(&map, 0x2000), "none");
}

TEST(the_latest_jit_entry_wins) {
    uint64_t seed = 1;
    AUTO(jit_map_deinit) struct jit_map map = {0};
    for (int i = 0; i < 500; i++) {
        unsigned start = random_next(&seed) % 1000000, bits = random_next(&seed) % 16;
        unsigned size = 1 + random_next(&seed) % (1U << bits);
        AUTO_FREE char *line = xasprintf("%x %x f%d\n", start, size, i);
        jit_map_parse(&map, line, strlen(line), JIT_ANY_TIME);
    }
    assert_int_equal(map.entries.count, 500);
    for (uint64_t addr = 0; addr < 1100000; addr += 37) {
        const struct jit_entry *latest = NULL;
        vec_each (entry, &map.entries)
            latest = addr - entry->start < entry->size ? entry : latest;
        assert_ptr_equal(jit_map_find(&map, addr), latest);
    }
}

static const char *listed_name(const struct kallsyms *symbols, uint64_t addr) {
    const struct function *function = function_list_find(&symbols->functions, addr);
    return function ? function->name : "none";
}

TEST(kernel_functions_end_at_the_next_symbol) {
    struct buffer text = {0};
    buffer_text(&text, "0000000000000000 A per_cpu\n1000 T startup\n1000 T _text\n1100 t helper\n"
                       "1200 T _etext\n1300 D data\n3100 t late\t[mod]\n3000 t early\t[mod]\n");
    AUTO(kallsyms_deinit) struct kallsyms symbols;
    kallsyms_init(&symbols, &text);
    assert_int_equal(symbols.text_addr, 0x1000);
    assert_string_equal(listed_name(&symbols, 0xfff), "none");
    assert_string_equal(listed_name(&symbols, 0x10ff), "startup");
    assert_string_equal(listed_name(&symbols, 0x11ff), "helper");
    assert_string_equal(listed_name(&symbols, 0x1200), "none");
    assert_string_equal(listed_name(&symbols, 0x1300), "none");
    assert_string_equal(listed_name(&symbols, 0x30ff), "early");
}

TEST(hidden_kernel_addresses_give_no_names) {
    struct buffer text = {0};
    buffer_text(&text, "0000000000000000 T _text\n0000000000000000 T schedule\n");
    AUTO(kallsyms_deinit) struct kallsyms symbols;
    kallsyms_init(&symbols, &text);
    assert_int_equal(symbols.text_addr, 0);
    assert_int_equal(symbols.functions.count, 0);
}

/* Tried with a program that does nothing, so that a fault in sonde's own cannot cause a skip. */
static bool may_load_tracing_programs(void) {
    static const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV},
                                           {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr request;
    request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    request.insns = (uintptr_t)code;
    request.insn_cnt = COUNT_OF(code);
    request.license = (uintptr_t) "";
    int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
    return program >= 0 && close(program) == 0;
}

TEST(asking_the_kernel_agrees_with_its_list) {
    struct utsname kernel;
    assert_int_equal(uname(&kernel), 0);
    if (strverscmp(kernel.release, "5.13") < 0 || !may_load_tracing_programs()) {
        print_message("needs CAP_BPF and Linux 5.13\n");
        skip();
    }
    struct kernel_lookup *lookup = kernel_lookup_create();
    assert_non_null(lookup);
    AUTO(kallsyms_deinit) struct kallsyms symbols;
    kallsyms_read(&symbols, "/proc/kallsyms");
    size_t compared = 0;
    for (uint64_t addr = symbols.stext_addr; addr < symbols.stext_addr + (4 << 20); addr += 1021) {
        struct function found;
        if (kernel_lookup_find(lookup, addr, &found)) {
            assert_string_equal(found.name, listed_name(&symbols, addr));
            compared++;
        }
    }
    kernel_lookup_destroy(lookup);
    assert_true(compared > 1000 || !symbols.stext_addr);
}

TEST(a_discarded_sequence_is_left_out) {
    static const uint8_t program[] = {
        58,          0,    0,
        0,           4,    0,
        20,          0,    0,
        0, /* length, version, the header's length */
        1,           1,    1,
        (uint8_t)-5, 14,   13, /* steps, line base and range, opcode base */
        0,           1,    1,
        1,           1,    0,
        0,           0,    1,
        0,           0,    1, /* operand counts */
        0,           0,       /* no folders or files */
        0,           5,    2,
        0,           0,    0,
        0,           1,    2,
        0x7f,        0,    1,
        1, /* 0 to 0x7f */
        0,           5,    2,
        0x10,        0,    0,
        0,           3,    9,
        1, /* 0x10: line 10 */
        3,           0x7e, 13 + 5 + 14 * 4,
        2,           4,    0,
        1,           1,    6, /* 0x14: line 8; the end at 0x18 */
    };
    AUTO(vec_free) line_row_list rows = {0};
    line_program_run(cursor_over(program, sizeof program), &rows);
    const struct line_row expected[] = {{0x10, 1, 10}, {0x14, 1, 8}, {0x18, LINE_NO_FILE, 8}};
    assert_int_equal(rows.count, COUNT_OF(expected));
    assert_memory_equal(rows.at, expected, sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(plain_names_are_left),
        cmocka_unit_test(a_name_that_explodes_is_refused),
        cmocka_unit_test(build_ids_match_as_perf_pads_them),
        cmocka_unit_test(a_jit_map_is_read_as_people_write_it),
        cmocka_unit_test(the_latest_jit_entry_wins),
        cmocka_unit_test(kernel_functions_end_at_the_next_symbol),
        cmocka_unit_test(hidden_kernel_addresses_give_no_names),
        cmocka_unit_test(asking_the_kernel_agrees_with_its_list),
        cmocka_unit_test(a_discarded_sequence_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
