/* Probe specs, probes files, names, and the operands of SDT notes. */
#include "capture/probes/library_path.h"
#include "capture/probes/probe_names.h"
#include "capture/probes/probe_operand.h"
#include "capture/probes/probe_spec.h"
#include "support/check.h"

#define SPECS(name) AUTO(probe_spec_list_free) probe_spec_list name = {0}

TEST(specs_come_apart) {
    static const struct {
        const char *text, *pattern, *file;
        enum spec_kind kind;
        uint64_t offset;
        size_t values;
    } cases[] = {
        {" f* ", "f*", NULL, SPEC_FUNCTION},
        {"f+0x10@libz", "f", "libz", SPEC_OFFSET, 16},
        {"f%return@/a b/c@d retval", "f", "/a b/c@d", SPEC_RETURN, 0, 1},
        {"f@lib%return", "f", "lib", SPEC_RETURN},
        {"A::operator+", "A::operator+", NULL, SPEC_FUNCTION},
        {"T operator=(T const&)", "T operator=(T const&)", NULL, SPEC_FUNCTION},
        {"f(int, char)@libstdc++  n=arg1:S32\targ2:str", "f(int, char)", "libstdc++", 0, 0, 2},
        {"arg1", "arg1", NULL, SPEC_FUNCTION},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SPECS(specs);
        assert_ok(probe_spec_parse(SPEC_FUNCTION, cases[i].text, &specs));
        assert_string_equal(specs.at->pattern, cases[i].pattern);
        assert_string_equal(specs.at->file ? specs.at->file : "-",
                            cases[i].file ? cases[i].file : "-");
        assert_int_equal(specs.at->kind, cases[i].kind);
        assert_int_equal(specs.at->offset, cases[i].offset);
        assert_int_equal(specs.at->values.count, cases[i].values);
    }
}

TEST(bad_specs_say_why) {
    static const char *const cases[][2] = {
        {"", "name is missing"},           {"f@", "must follow"},
        {"f arg0", "count from"},          {"f arg17", "count from"},
        {"f n=%di", "not a value"},        {"f arg1:u7", "not a type"},
        {"f arg1:", "not a type"},         {"f arg1:f64", "floating-point"},
        {"f arg1 arg1", "two values"},     {"f%return arg1", "only at a function's entry"},
        {"f+4 retval", "no return value"},
    };
    SPECS(specs);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(probe_spec_parse(SPEC_FUNCTION, cases[i][0], &specs), cases[i][1]);
    assert_fails(probe_spec_parse(SPEC_SDT, "name", &specs), "PROVIDER:GLOB");
    assert_int_equal(specs.count, 0);
}

TEST(a_file_is_read_however_it_was_saved) {
    static const char text[] = "\xef\xbb\xbf# title\r\n\r\n  ns::f[abi:cxx11]\t# why\r"
                               "app:go_*\nSDT *:*\n--probe 'g::{lambda()#1}*'\nevent irq:*\nprobe";
    static const struct {
        enum spec_kind kind;
        const char *pattern;
    } expected[] = {
        {SPEC_FUNCTION, "ns::f[abi:cxx11]"}, {SPEC_SDT, "go_*"},         {SPEC_SDT, "*"},
        {SPEC_FUNCTION, "g::{lambda()#1}*"}, {SPEC_TRACEPOINT, "irq:*"}, {SPEC_FUNCTION, "probe"}};
    SPECS(specs);
    assert_ok(probe_spec_parse_file("p", text, strlen(text), &specs));
    assert_int_equal(specs.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(specs.at[i].kind, expected[i].kind);
        assert_string_equal(specs.at[i].pattern, expected[i].pattern);
    }
    assert_fails(probe_spec_parse_file("p", "f\r\ng arg0", 9, &specs), "p:2: 'g arg0'");
    assert_fails(probe_spec_parse_file("p",
                                       "\xff\xfe"
                                       "f\0",
                                       4, &specs),
                 "UTF-16");
    assert_fails(probe_spec_parse_file("p", "# none\n", 7, &specs), "no probes");
}

TEST(names_match_as_people_write_them) {
    const struct named_function method = {.symbol = "_ZN1aIiE1fEPci.isra.0",
                                          .full = "a<int>::f(char*, int)",
                                          .bare = "a<int>::f",
                                          .span = "a<int>::f"};
    static const char *const hits[] = {"a::f",    "a<int>::f",    "*::f",          "_ZN1a*",
                                       "*::f(*)", "*f(char*, *)", "*f(char *,int)"};
    static const char *const misses[] = {"f", "*Pci*", "*::f(char*)", "a::g"};
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        assert_true(probe_names_match(&method, hits[i]));
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        assert_false(probe_names_match(&method, misses[i]));

    assert_true(library_is_named("libz.so.1.2.13", "libz.so.1"));
    assert_true(library_is_named("libc-2.31.so", "c"));
    assert_false(library_is_named("libcap.so.2", "libc"));
    assert_false(library_is_named("libz.so.12", "libz.so.1"));
}

static bool find_symbol(void *context, const char *name, uint64_t *ret) {
    (void)context;
    *ret = 0x5010;
    return !strcmp(name, "var");
}

/* Each argument as "TYPE SOURCE", with "=N" for a constant and "?" for what is unavailable. */
static void check_arguments(enum arch arch, const char *note, const char *expected) {
    struct operand_place place = {arch, 0x2000, 0x1000, find_symbol};
    AUTO(vec_free) fetch_list fetches = {0};
    operand_parse_sdt(&place, note, &fetches);
    AUTO(buffer_deinit) struct buffer text = {0};
    vec_each (fetch, &fetches) {
        buffer_printf(&text, "%c%u ", VALUE_TYPE_LETTERS[fetch->type], 8 * fetch->size);
        if (fetch->kind == FETCH_CONSTANT)
            buffer_printf(&text, "=%lld", (long long)fetch_number(fetch, cursor_over("", 0)));
        else
            buffer_text(&text, fetch->kind == FETCH_UNAVAILABLE ? "?" : fetch->source);
        buffer_text(&text, fetch->shift ? ">>8; " : "; ");
    }
    assert_string_equal(buffer_string(&text), expected);
}

TEST(x86_operands) {
    check_arguments(ARCH_X86_64, "-4@%eax 1@%bh 2@%r10w -1@%sil %rdi",
                    "s32 %ax; u8 %bx>>8; u16 %r10; s8 %si; u64 %di; ");
    check_arguments(ARCH_X86_64, "-4@$-42 1@$-1 8@$0x10", "s32 =-42; u8 =255; u64 =16; ");
    check_arguments(ARCH_X86_64, "-8@-24(%rbp) 8f@(%rdx) 4@8+var(%rip) 4@var-4 2@var(%rax)",
                    "s64 -24(%bp); f64 +0(%dx); u32 @+16408; u32 @+16396; u16 +20496(%ax); ");
    check_arguments(ARCH_X86_64, "8f@%xmm0 4@(%rax,%rdx,4) 8@%fs:16 8@gone(%rip) 3@%eax",
                    "f64 ?; u32 ?; u64 ?; u64 ?; u64 ?; ");
}

TEST(aarch64_operands) {
    check_arguments(ARCH_AARCH64, "-4@x0 4@w30 8@sp -4@-5 8@xzr 8@[sp, 24] -2@[x1] 4@[x29, -8]",
                    "s32 %x0; u32 %x30; u64 %sp; s32 =-5; u64 =0; u64 +24(%sp); s16 +0(%x1); "
                    "u32 -8(%x29); ");
    check_arguments(ARCH_AARCH64, "4@[x0, #:lo12:var] 8f@v0 8@[x0, x1, lsl 3] 8@[x0, x1]",
                    "u32 +16(%x0); f64 ?; u64 ?; u64 ?; ");
}

static bool holds(enum arch arch, unsigned code, uint64_t flags) {
    struct guard guard = {
        GUARD_FLAGS, code, {.kind = FETCH_CONSTANT, .size = 8, .constant = flags}, .arch = arch};
    return guard_holds(&guard, &(struct probe_site){0}, cursor_over("", 0));
}

/* After a comparison of two numbers, each condition must say what C says of them. */
TEST(conditions_agree_with_comparisons) {
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        uint8_t a = (uint8_t)random_next(&seed), b = round % 8 ? (uint8_t)random_next(&seed) : a;
        int8_t signed_a = (int8_t)a, signed_b = (int8_t)b, difference;
        uint64_t overflow = __builtin_sub_overflow(signed_a, signed_b, &difference);
        uint64_t zero = a == b, borrow = a < b, sign = difference < 0;
        uint64_t x86 = borrow | zero << 6 | sign << 7 | overflow << 11;
        uint64_t aarch64 = sign << 31 | zero << 30 | (borrow ^ 1) << 29 | overflow << 28;
        const struct {
            unsigned x86, aarch64;
            bool truth;
        } cases[] = {{0x4, 0x0, a == b},
                     {0x2, 0x3, a < b},
                     {0x7, 0x8, a > b},
                     {0xc, 0xb, signed_a < signed_b},
                     {0xf, 0xc, signed_a > signed_b},
                     {0x8, 0x4, sign},
                     {0x0, 0x6, overflow}};
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            for (unsigned negated = 0; negated < 2; negated++) {
                bool truth = cases[i].truth != negated;
                assert_int_equal(holds(ARCH_X86_64, cases[i].x86 ^ negated, x86), truth);
                assert_int_equal(holds(ARCH_AARCH64, cases[i].aarch64 ^ negated, aarch64), truth);
            }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specs_come_apart),
        cmocka_unit_test(bad_specs_say_why),
        cmocka_unit_test(a_file_is_read_however_it_was_saved),
        cmocka_unit_test(names_match_as_people_write_them),
        cmocka_unit_test(x86_operands),
        cmocka_unit_test(aarch64_operands),
        cmocka_unit_test(conditions_agree_with_comparisons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
