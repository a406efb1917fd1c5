#include "load/binary_disassembler.h"

#include "load/decoded_code.h"
#include "load/input.h"
#include "load/llvm_mca.h"
#include "resolve/names/symbolize.h"

struct binary_disassembler {
    struct disassembler interface;
    struct symbolizer *symbolizer;
    struct decoded_code decoded;
};

static struct symbolizer *symbolizer_of(const struct disassembler *self) {
    return ((const struct binary_disassembler *)self)->symbolizer;
}

static void fetch_code(const struct disassembler *self, struct dict *dict, symbol_id function) {
    struct object *object =
        symbolizer_object(symbolizer_of(self), dict, dict_symbol_image(dict, function));
    symbol_id first_new = (symbol_id)dict->symbols.count;
    if (object)
        enrich_keep_code(dict, function, object);
    input_demangle(dict, first_new);
}

static symbol_id function_at(const struct disassembler *self, struct dict *dict, image_id image,
                             uint64_t elf_addr) {
    symbol_id first_new = (symbol_id)dict->symbols.count;
    symbol_id function = symbolizer_function(symbolizer_of(self), dict, image, elf_addr);
    input_demangle(dict, first_new);
    return function;
}

static struct error *decode(const struct disassembler *self, enum arch arch,
                            struct disasm_piece *pieces, size_t count) {
    return decoded_code_fill(&((struct binary_disassembler *)self)->decoded, arch, pieces, count);
}

struct disassembler *binary_disassembler_create(const char *symfs) {
    struct binary_disassembler *self = xmalloc(sizeof *self);
    *self = (struct binary_disassembler){{fetch_code, function_at, decode, llvm_mca_run},
                                         symbolizer_create(symfs)};
    return &self->interface;
}

void binary_disassembler_destroy(struct disassembler *disassembler) {
    if (!disassembler)
        return;
    symbolizer_destroy(symbolizer_of(disassembler));
    decoded_code_deinit(&((struct binary_disassembler *)disassembler)->decoded);
    free(disassembler);
}
