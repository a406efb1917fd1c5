/* Whatever a disassembler prints, an accepted listing covers each byte once. */
#include "object/disasm_listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *listing = xstrndup((const char *)data, size);
    AUTO(strtab_deinit) struct strtab strings = {0};
    struct disasm_piece piece = {.addr = 0x10, .size = 64};
    if (disasm_listing_parse(size % 2 ? ARCH_AARCH64 : ARCH_X86_64, listing, &piece, 1, &strings)) {
        size_t covered = 0;
        vec_each (instruction, &piece.instructions)
            covered += instruction->size;
        if (covered != piece.size)
            abort();
    }
    vec_free(&piece.instructions);
    return 0;
}
