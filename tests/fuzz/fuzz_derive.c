/* Any bytes, taken as code of either processor, give a rule or none in bounded time. */
#include "base/cursor.h"
#include "unwind/arch.h"
#include "unwind/derive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_code(void *context, uint64_t addr, uint8_t *ret, size_t size) {
    const struct cursor *code = context;
    if (addr < code->left)
        memcpy(ret, code->at + addr, MIN(size, code->left - addr));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cursor input = cursor_over(data, size);
    unsigned flags = cursor_u8(&input);
    const struct unwind_abi *abi = unwind_abi(flags & 1 ? ARCH_AARCH64 : ARCH_X86_64);
    /* The search for an entry takes a hundred times as long as the rest, so it is the rare case. */
    struct unwind_question question = {cursor_u8(&input), flags & 2,
                                       .is_scattered = flags >> 4 != 15};
    question.end = flags & 4 ? input.left : 0;
    question.start_is_entry = question.end && flags & 8;
    struct unwind_table table = {0};
    struct unwind_rule rule =
        unwind_derive(abi, (struct unwind_text){read_code, &input}, &question, &table);
    if (rule.kind == RULE_OUTERMOST) /* no code proves that a stack is whole */
        abort();
    if (rule.kind != RULE_NONE) {
        struct unwind_registers registers = {.known = unwind_bit(abi->count) - 1}, caller;
        struct unwind_stack stack = {.bytes = input.at, .size = input.left};
        unwind_row_apply(&table, abi, &table.rows.at[rule.row].key, &registers, &stack, &caller);
    }
    unwind_table_deinit(&table);
    return 0;
}
