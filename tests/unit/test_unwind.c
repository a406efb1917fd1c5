/* The unwinder over literal stacks and a made-up program. */
#include <dwarf.h>

#include "support/check.h"
#include "unwind/idiom.h"
#include "unwind/walk.h"

/* Each function has 0x100 bytes, and one rule for all of them. */
enum {
    START = 0x10000,
    MAIN = 0x10100,    /* a frame of 16 bytes, found from sp */
    FRAMED = 0x10200,  /* keeps a frame record, and is found from fp */
    LEAF = 0x10300,    /* has no frame */
    BARE = 0x10400,    /* has no unwind data */
    SAVER = 0x10500,   /* saves register 3 or 19 in a frame of 16 bytes */
    BASED = 0x10600,   /* its CFA is that register + 16 */
    RESTORE = 0x10700, /* a signal trampoline */
    CODE_END = 0x10800,
    /* What comes before an address within a function. */
    INDIRECT = 0x10,
    CALLS_BARE = 0x20,
    CALLS_OTHER = 0x30,
    NO_CALL = 0x40,
    SP = 0x7000000,
};

static struct unwind_table table;
static struct unwind_site sites[(CODE_END - START) >> 8];
static struct unwinder unwinder;
static struct unwind_sample sample;
static struct unwind_result result;

static const struct unwind_site *find(void *context, uint64_t addr, bool exact) {
    (void)context;
    static const struct unwind_site no_call = {.arrival = ARRIVAL_NONE};
    if (addr < START || addr >= CODE_END)
        return NULL;
    return !exact && (addr & 0xff) == NO_CALL ? &no_call : &sites[(addr - START) >> 8];
}

static enum unwind_link link_of(void *context, uint64_t return_addr, uint64_t callee) {
    (void)context;
    if ((return_addr & 0xff) == CALLS_BARE && callee >> 8 == BARE >> 8)
        return LINK_DIRECT;
    return (return_addr & 0xff) == INDIRECT ? LINK_POSSIBLE : LINK_UNLIKELY;
}

static void define(uint64_t function, struct unwind_row row) {
    sites[(function - START) >> 8].rule = unwind_table_add_row(&table, unwinder.abi, &row);
}

/* A frame of 16 bytes that holds `saved` and then the return address. */
static struct unwind_row frame_row(uint16_t base, unsigned saved) {
    struct unwind_row row = unwind_entry_row(unwinder.abi);
    row.cfa = (struct unwind_place){PLACE_REGISTER_PLUS, base, 16};
    row.registers[unwinder.abi->pc] = (struct unwind_place){PLACE_AT_CFA, .value = -8};
    row.registers[saved] = (struct unwind_place){PLACE_AT_CFA, .value = -16};
    return row;
}

static void set_up(enum arch arch, uint64_t pc) {
    const struct unwind_abi *abi = unwind_abi(arch);
    unwind_table_deinit(&table);
    unwinder =
        (struct unwinder){abi, {find, link_of, NULL, &table}, .address_mask = 0xffffffffffff};
    for (size_t i = 0; i < COUNT_OF(sites); i++)
        sites[i] = (struct unwind_site){.arrival = ARRIVAL_CALL};
    uint16_t other = arch == ARCH_X86_64 ? 3 : 19;
    define(START, (struct unwind_row){0});
    define(MAIN, frame_row(abi->sp, 0));
    define(FRAMED, frame_row(abi->fp, abi->fp));
    define(LEAF, unwind_entry_row(abi));
    define(SAVER, frame_row(abi->sp, other));
    define(BASED, frame_row(other, 0));
    define(RESTORE, unwind_signal_row(abi));
    sample = (struct unwind_sample){0};
    unwind_set(&sample.registers, abi->pc, pc);
    unwind_set(&sample.registers, abi->sp, SP);
    unwind_set(&sample.registers, abi->fp, 0);
}

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})
#define GUESS(addr) ((addr) | UINT64_C(1) << 63)

static void walk(const uint64_t *words, size_t size) {
    unwinder.stack = (struct unwind_stack){SP, (const uint8_t *)words, size};
    unwind_walk(&unwinder, &sample, &result);
}

static void expect(enum unwind_end end, const uint64_t *addrs, size_t size) {
    for (size_t i = 0; i < MIN(result.count, size / 8); i++) {
        const struct unwind_entry *entry = &result.entries[i];
        assert_int_equal(entry->guessed ? GUESS(entry->addr) : entry->addr, addrs[i]);
    }
    assert_int_equal(result.count, size / 8);
    assert_int_equal(result.end, end);
}

TEST(follows_sp_and_fp_rules) {
    set_up(ARCH_X86_64, LEAF);
    unwind_set(&sample.registers, 6, SP + 16);
    walk(WORDS(FRAMED + 1, 99, 0, MAIN + 1, 99, START + 1));
    expect(END_WHOLE, WORDS(LEAF, FRAMED + 1, MAIN + 1, START + 1));
}

TEST(says_which_address_the_copy_lacks) {
    set_up(ARCH_X86_64, LEAF);
    walk(WORDS(MAIN + 1, 99));
    expect(END_OFF_COPY, WORDS(LEAF, MAIN + 1));
    assert_int_equal(result.wanted_addr, SP + 16);
}

TEST(restarts_with_all_registers_when_a_frame_needs_one) {
    set_up(ARCH_X86_64, SAVER);
    unwind_set(&sample.registers, 3, 12345);
    walk(WORDS(SP + 32, BASED + 1, 99, 99, 99, START + 1));
    expect(END_WHOLE, WORDS(SAVER, BASED + 1, START + 1));
}

TEST(aarch64_leaf_returns_to_its_signed_link_register) {
    set_up(ARCH_AARCH64, LEAF);
    unwind_set(&sample.registers, 30, 0x0044000000000000 + MAIN + 4);
    walk(WORDS(99, 0x0071000000000000 + START + 4));
    expect(END_WHOLE, WORDS(LEAF, MAIN + 4, START + 4));
}

TEST(a_link_register_serves_only_once) {
    set_up(ARCH_AARCH64, LEAF);
    unwind_set(&sample.registers, 30, LEAF + 4);
    walk(WORDS(0));
    expect(END_BAD_FRAME, WORDS(LEAF, LEAF + 4));
}

TEST(signal_frames_give_an_exact_pc_and_every_register) {
    uint64_t words[100] = {[98] = 99, START + 4};
    set_up(ARCH_AARCH64, RESTORE);
    words[39 + 30] = MAIN + 4;
    words[39 + 31] = SP + 98 * 8;
    words[39 + 32] = LEAF + NO_CALL;
    walk(words, sizeof words);
    expect(END_WHOLE, WORDS(RESTORE, LEAF + NO_CALL, MAIN + 4, START + 4));

    set_up(ARCH_X86_64, RESTORE);
    words[5 + 15] = SP + 99 * 8;
    words[5 + 16] = LEAF + NO_CALL;
    walk(words, sizeof words);
    expect(END_WHOLE, WORDS(RESTORE, LEAF + NO_CALL, START + 4));
}

TEST(the_stack_is_not_searched_for_a_caller) {
    set_up(ARCH_X86_64, BARE);
    walk(WORDS(99, MAIN + INDIRECT, 99, MAIN + CALLS_BARE, 99, START + 1));
    expect(END_NO_RULE, WORDS(BARE));
}

TEST(a_frame_record_is_a_guess) {
    set_up(ARCH_X86_64, BARE);
    unwind_set(&sample.registers, 6, SP + 8);
    walk(WORDS(MAIN + CALLS_OTHER, 0, MAIN + CALLS_BARE, 99, START + 1));
    expect(END_WHOLE, WORDS(BARE, GUESS(MAIN + CALLS_BARE), START + 1));
}

TEST(an_outer_frame_pointer_does_not_skip_the_caller) {
    set_up(ARCH_X86_64, BARE);
    unwind_set(&sample.registers, 6, SP + 8);
    walk(WORDS(FRAMED + INDIRECT, 0, START + INDIRECT));
    expect(END_NO_RULE, WORDS(BARE));
}

static struct unwind_rule derive_as_main(void *context, uint64_t addr, bool exact) {
    (void)addr;
    return find(context, MAIN, exact)->rule;
}

TEST(the_code_serves_a_frame_whose_frame_pointer_is_not_known) {
    set_up(ARCH_X86_64, FRAMED);
    sample.registers.known &= ~unwind_bit(6);
    unwinder.code.derive = derive_as_main;
    walk(WORDS(99, START + 1));
    expect(END_WHOLE, WORDS(FRAMED, START + 1));
}

TEST(no_caller_is_better_than_an_unlikely_one) {
    set_up(ARCH_X86_64, BARE);
    walk(WORDS(MAIN + CALLS_OTHER, 99, START + CALLS_OTHER));
    expect(END_NO_RULE, WORDS(BARE));
}

TEST(the_chain_continues_the_copy_only_if_they_agree) {
    set_up(ARCH_X86_64, FRAMED);
    unwind_set(&sample.registers, 6, SP);
    sample.chain = cursor_over(WORDS(FRAMED + 1, FRAMED + 2, START + 1, MAIN + 1));
    walk(WORDS(SP + 800, FRAMED + 1));
    expect(END_WHOLE, WORDS(FRAMED, FRAMED + 1, FRAMED + 2, START + 1));
    walk(WORDS(SP + 800, FRAMED + 3));
    expect(END_OFF_COPY, WORDS(FRAMED, FRAMED + 3));
}

TEST(a_chain_alone_is_cut_at_garbage_and_marked_after_a_gap) {
    set_up(ARCH_X86_64, LEAF);
    sample.registers.known = unwind_bit(16);
    sample.prefer_chain = true;
    sample.chain = cursor_over(WORDS(FRAMED + 1, MAIN + 1, MAIN + NO_CALL, START + 1));
    walk(NULL, 0);
    expect(END_OF_CHAIN, WORDS(LEAF, GUESS(FRAMED + 1), MAIN + 1));
}

TEST(random_stacks_end_and_give_only_code) {
    uint64_t seed = 1;
    for (int round = 0; round < 4000; round++) {
        uint64_t words[160];
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            uint64_t random = random_next(&seed);
            words[i] = random & 1 ? START + 0x100 + (random >> 8) % 0x70 * 0x10
                                  : SP + (random >> 8) % 200 * 8;
        }
        set_up(round % 2 ? ARCH_X86_64 : ARCH_AARCH64, START + random_next(&seed) % 0x800);
        unwind_set(&sample.registers, unwinder.abi->fp, words[0]);
        unwind_set(&sample.registers, 30, words[1]);
        sample.chain = cursor_over(words, 64);
        sample.prefer_chain = round % 3 == 0;
        walk(words, sizeof words);
        assert_in_range(result.count, 1, UNWIND_MAX_FRAMES);
        for (size_t i = 0; i < result.count; i++)
            assert_in_range(result.entries[i].addr, START, CODE_END - 1);
    }
}

#define EXPRESSION(...)                                                                            \
    &(struct unwind_expression) {                                                                  \
        COUNT_OF(((struct unwind_operation[]){__VA_ARGS__})), {                                    \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static enum unwind_status evaluate(const struct unwind_expression *expression, uint64_t *ret) {
    static const uint64_t word = 0x1122334455667788;
    unwinder.stack = (struct unwind_stack){SP, (const uint8_t *)&word, sizeof word};
    return unwind_evaluate(expression, &sample.registers, &unwinder.stack, 0, ret);
}

TEST(evaluates_the_plt_expression) {
    for (uint64_t offset = 0; offset < 16; offset++) {
        uint64_t cfa;
        set_up(ARCH_X86_64, LEAF + offset);
        assert_int_equal(
            evaluate(EXPRESSION({8, DW_OP_bregx, 7}, {0, DW_OP_bregx, 16}, {15, DW_OP_constu},
                                {0, DW_OP_and}, {11, DW_OP_constu}, {0, DW_OP_ge},
                                {3, DW_OP_constu}, {0, DW_OP_shl}, {0, DW_OP_plus}),
                     &cfa),
            UNWIND_OK);
        assert_int_equal(cfa, SP + (offset < 11 ? 8 : 16));
    }
}

TEST(expressions_read_only_the_copy_and_always_end) {
    uint64_t value;
    set_up(ARCH_X86_64, LEAF);
    assert_int_equal(evaluate(EXPRESSION({0, DW_OP_bregx, 7}, {2, DW_OP_deref_size}), &value),
                     UNWIND_OK);
    assert_int_equal(value, 0x7788);
    assert_int_equal(evaluate(EXPRESSION({1, DW_OP_bregx, 7}, {0, DW_OP_deref}), &value),
                     UNWIND_OFF_COPY);
    assert_int_equal(evaluate(EXPRESSION({0, DW_OP_bregx, 3}), &value), UNWIND_NEEDS_REGISTER);
    assert_int_equal(evaluate(EXPRESSION({0, DW_OP_skip}), &value), UNWIND_BAD);
    assert_int_equal(evaluate(EXPRESSION({0, DW_OP_plus}), &value), UNWIND_BAD);
    assert_int_equal(evaluate(EXPRESSION({1, DW_OP_constu}, {0, DW_OP_skip}), &value), UNWIND_BAD);
    assert_int_equal(
        evaluate(EXPRESSION({1, DW_OP_constu}, {0, DW_OP_constu}, {0, DW_OP_div}), &value),
        UNWIND_BAD);
}

static enum unwind_call call_ending_in(enum arch arch, const char *code, size_t size,
                                       int64_t *distance) {
    struct unwind_window window = {0};
    memcpy(window.bytes + UNWIND_REACH - size, code, size);
    return unwind_call_before(arch, &window, distance);
}

#define CALL(arch, code) call_ending_in(arch, code, sizeof(code) - 1, &distance)

TEST(recognises_calls) {
    int64_t distance;
    assert_int_equal(CALL(ARCH_X86_64, "\xe8\xf0\xff\xff\xff"), CALL_DIRECT);
    assert_int_equal(distance, -16);
    assert_int_equal(CALL(ARCH_X86_64, "\x41\xff\xd4"), CALL_INDIRECT);             /* *%r12 */
    assert_int_equal(CALL(ARCH_X86_64, "\xff\x54\x24\x08"), CALL_INDIRECT);         /* *8(%rsp) */
    assert_int_equal(CALL(ARCH_X86_64, "\xff\x15\x01\x02\x03\x00"), CALL_INDIRECT); /* *x(%rip) */
    assert_int_equal(CALL(ARCH_X86_64, "\xff\x14\xc5\x01\x02\x03\x00"),
                     CALL_INDIRECT);                            /* *x(,%rax,8) */
    assert_int_equal(CALL(ARCH_X86_64, "\xff\xe0"), CALL_NONE); /* jmp *%rax */
    assert_int_equal(CALL(ARCH_AARCH64, "\xfe\xff\xff\x97"), CALL_DIRECT);
    assert_int_equal(distance, -12);
    assert_int_equal(CALL(ARCH_AARCH64, "\x20\x00\x3f\xd6"), CALL_INDIRECT); /* blr x1 */
    assert_int_equal(CALL(ARCH_AARCH64, "\x3f\x08\x3f\xd6"), CALL_INDIRECT); /* blraaz x1 */
    assert_int_equal(CALL(ARCH_AARCH64, "\x20\x00\x1f\xd6"), CALL_NONE);     /* br x1 */
}

TEST(recognises_a_stub_at_each_of_its_instructions) {
    static const uint32_t stub[] = {0x90000110, 0xf9400611, 0x91002210, 0xd61f0220};
    for (size_t at = 0; at <= sizeof stub; at += 4) {
        struct unwind_window window = {0};
        memcpy(window.bytes + UNWIND_REACH - at, stub, sizeof stub);
        assert_int_equal(unwind_idiom_at(ARCH_AARCH64, &window),
                         at < sizeof stub ? IDIOM_FRAMELESS : IDIOM_NONE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_sp_and_fp_rules),
        cmocka_unit_test(says_which_address_the_copy_lacks),
        cmocka_unit_test(restarts_with_all_registers_when_a_frame_needs_one),
        cmocka_unit_test(aarch64_leaf_returns_to_its_signed_link_register),
        cmocka_unit_test(a_link_register_serves_only_once),
        cmocka_unit_test(signal_frames_give_an_exact_pc_and_every_register),
        cmocka_unit_test(the_stack_is_not_searched_for_a_caller),
        cmocka_unit_test(a_frame_record_is_a_guess),
        cmocka_unit_test(the_code_serves_a_frame_whose_frame_pointer_is_not_known),
        cmocka_unit_test(an_outer_frame_pointer_does_not_skip_the_caller),
        cmocka_unit_test(no_caller_is_better_than_an_unlikely_one),
        cmocka_unit_test(the_chain_continues_the_copy_only_if_they_agree),
        cmocka_unit_test(a_chain_alone_is_cut_at_garbage_and_marked_after_a_gap),
        cmocka_unit_test(random_stacks_end_and_give_only_code),
        cmocka_unit_test(evaluates_the_plt_expression),
        cmocka_unit_test(expressions_read_only_the_copy_and_always_end),
        cmocka_unit_test(recognises_calls),
        cmocka_unit_test(recognises_a_stub_at_each_of_its_instructions),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unwind_table_deinit(&table);
    return failures;
}
