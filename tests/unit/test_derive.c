/* Rules derived from literal code. tests/cli/shadow_stacks.test.mjs tries that of compilers. */
#include "support/check.h"
#include "unwind/arch.h"
#include "unwind/derive.h"

enum {
    BASE = 0x10000
};

static uint8_t text[64];

static void read_code(void *context, uint64_t addr, uint8_t *ret, size_t size) {
    (void)context;
    for (size_t i = 0; i < size; i++)
        if (addr + i - BASE < sizeof text)
            ret[i] = text[addr + i - BASE];
}

static struct unwind_rule derive(enum arch arch, const void *code, size_t size, uint64_t offset) {
    memset(text, 0, sizeof text);
    memcpy(text, code, size);
    struct unwind_table table = {0};
    struct unwind_rule rule = unwind_derive(unwind_abi(arch), (struct unwind_text){read_code},
                                            &(struct unwind_question){BASE + offset, true}, &table);
    unwind_table_deinit(&table);
    return rule;
}

TEST(the_first_stub_of_a_plt_has_a_frame) {
    static const uint32_t stub[] = {0xa9bf7bf0, 0x90000110, 0xf9400611, 0x91002210, 0xd61f0220};
    for (size_t at = 4; at < sizeof stub; at += 4) {
        struct unwind_rule rule = derive(ARCH_AARCH64, stub, sizeof stub, at);
        assert_int_equal(rule.kind, RULE_SP);
        assert_int_equal(rule.cfa_offset, 16);
        assert_int_equal(rule.return_offset, 0);
    }
}

TEST(a_call_that_never_returns_does_not_lead_into_the_next_function) {
    /* call *%rax; then push %rbx; pop %rbx; ret */
    static const uint8_t code[] = {0xff, 0xd0, 0x53, 0x5b, 0xc3};
    assert_int_equal(derive(ARCH_X86_64, code, sizeof code, 0).kind, RULE_NONE);
    assert_int_equal(derive(ARCH_X86_64, code, sizeof code, 3).cfa_offset, 16);
}

TEST(a_switch_of_stacks_is_no_return) {
    /* mov (%rsi),%rsp; pop %rbx; ret */
    static const uint8_t code[] = {0x48, 0x8b, 0x26, 0x5b, 0xc3};
    assert_int_equal(derive(ARCH_X86_64, code, sizeof code, 0).kind, RULE_NONE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_stub_of_a_plt_has_a_frame),
        cmocka_unit_test(a_call_that_never_returns_does_not_lead_into_the_next_function),
        cmocka_unit_test(a_switch_of_stacks_is_no_return),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
