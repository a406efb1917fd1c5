/* Disassembly by the installed tool, and the two tools' ways of printing the same code. */
#include "object/disasm.h"
#include "object/disasm_listing.h"
#include "support/check.h"

struct expected {
    uint32_t size;
    enum flow flow;
    uint64_t target;
};

static void check_piece(struct disasm_piece *piece, const struct expected *expected, size_t count) {
    assert_int_equal(piece->instructions.count, count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(piece->instructions.at[i].size, expected[i].size);
        assert_int_equal(piece->instructions.at[i].flow, expected[i].flow);
        assert_int_equal(piece->instructions.at[i].target, expected[i].target);
    }
    vec_free(&piece->instructions);
}

static const char x86_code[] = "\xf0\x83\x07\x01"         /* lock addl */
                               "\x74\xfa"                 /* je */
                               "\xff\x25\x10\x00\x00\x00" /* jmp *0x10(%rip) */
                               "\xe8\x00\x01\x00\x00"     /* call */
                               "\x62\xf1\x7c\x48\x58\xc1" /* vaddps on zmm */
                               "\xf3\xc3";                /* rep ret */
static const struct expected x86_expected[] = {
    {4, FLOW_NEXT},         {2, FLOW_BRANCH, 0x1000}, {6, FLOW_INDIRECT_JUMP, 0x101c},
    {5, FLOW_CALL, 0x1111}, {6, FLOW_NEXT},           {2, FLOW_RETURN},
};

TEST(a_cut_instruction_does_not_spoil_the_next_piece) {
    AUTO(strtab_deinit) struct strtab strings = {0};
    struct disasm_piece pieces[] = {
        {0xfff, "\xe8", 1}, {0x500, "", 0}, {0x1000, x86_code, sizeof x86_code - 1}};
    assert_ok(disasm_run(ARCH_X86_64, pieces, COUNT_OF(pieces), &strings));
    assert_string_equal(pieces[2].instructions.at[0].prefixes, "lock");
    assert_string_equal(pieces[2].instructions.at[4].mnemonic, "vaddps");
    check_piece(&pieces[0], &(struct expected){1, FLOW_INVALID}, 1);
    check_piece(&pieces[2], x86_expected, COUNT_OF(x86_expected));
}

TEST(aarch64_code) {
    static const uint32_t code[] = {0x36180040, 0x54ffffe1, 0x94000004, 0xd63f0020,
                                    0xd61f0200, 0x65800000, 0xd65f03c0};
    static const struct expected expected[] = {
        {4, FLOW_BRANCH, 0x2008}, {4, FLOW_BRANCH, 0x2000}, {4, FLOW_CALL, 0x2018}, {4, FLOW_CALL},
        {4, FLOW_INDIRECT_JUMP},  {4, FLOW_NEXT} /* SVE */, {4, FLOW_RETURN},
    };
    AUTO(strtab_deinit) struct strtab strings = {0};
    struct disasm_piece piece = {0x2000, code, sizeof code};
    assert_ok(disasm_run(ARCH_AARCH64, &piece, 1, &strings));
    check_piece(&piece, expected, COUNT_OF(expected));
}

TEST(llvm_listing) {
    char listing[] = "Disassembly of section .text.0:\n\n0000000000001000 <.text.0>:\n"
                     "    1000:      \tlock\n"
                     "    1001:      \taddl\t$1, (%rdi)\n"
                     "    1004:      \tje\t0x1000 <.text.0>\n"
                     "    1006:      \tjmpq\t*16(%rip)     # 0x101c <.text.0+0x1c>\n"
                     "    100c:      \tcallq\t0x1111 <.text.0+0x111>\n"
                     "    1011:      \tvaddps\t%zmm1, %zmm0, %zmm0\n"
                     "    1017:      \trep\t\tretq\n";
    AUTO(strtab_deinit) struct strtab strings = {0};
    struct disasm_piece piece = {0x1000, x86_code, sizeof x86_code - 1};
    assert_true(disasm_listing_parse(ARCH_X86_64, listing, &piece, 1, &strings));
    assert_string_equal(piece.instructions.at[2].operands, "*16(%rip)");
    check_piece(&piece, x86_expected, COUNT_OF(x86_expected));
    assert_false(disasm_listing_parse(ARCH_X86_64, (char[]){""}, &piece, 1, &strings));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_instruction_does_not_spoil_the_next_piece),
        cmocka_unit_test(aarch64_code),
        cmocka_unit_test(llvm_listing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
