/* Any operations, over any stack, must end quickly and read nothing outside the copy. */
#include "base/cursor.h"
#include "unwind/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cursor input = cursor_over(data, size);
    struct unwind_expression expression = {cursor_u8(&input) % (UNWIND_MAX_OPERATIONS + 1)};
    for (size_t i = 0; i < expression.count; i++) {
        expression.operations[i].code = cursor_u8(&input);
        expression.operations[i].base = cursor_u8(&input);
        expression.operations[i].operand = (uint64_t)cursor_zigzag(&input);
    }
    struct unwind_registers registers = {.known = cursor_u32(&input), .vector_granules = 4};
    for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
        registers.value[number] = (uint64_t)number * UNWIND_WORD;
    struct unwind_stack stack = {.start = 16, .bytes = input.at, .size = input.left};
    uint64_t value;
    unwind_evaluate(&expression, &registers, &stack, 32, &value);
    return 0;
}
