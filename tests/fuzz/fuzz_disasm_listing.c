/* Whatever a disassembler prints, an accepted listing covers each byte once, and its operands can
 * be read. */
#include "analysis/code/arch.h"
#include "object/disasm_listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *listing = xstrndup((const char *)data, size);
    AUTO(strtab_deinit) struct strtab strings = {0};
    struct disasm_piece piece = {.addr = 0x10, .size = 64};
    enum arch arch = size % 2 ? ARCH_AARCH64 : ARCH_X86_64;
    if (disasm_listing_parse(arch, listing, &piece, 1, &strings)) {
        size_t covered = 0;
        vec_each (instruction, &piece.instructions) {
            covered += instruction->size;
            struct operation operation = code_arch_of(arch)->operation_of(instruction);
            if (MAX(operation.sources[0], operation.targets[0]) >= OPERAND_COUNT ||
                operation.base >= OPERAND_COUNT)
                abort();
        }
        if (covered != piece.size)
            abort();
    }
    vec_free(&piece.instructions);
    return 0;
}
