#include "load/decoded_code.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "object/disasm.h"

void decoded_code_deinit(struct decoded_code *code) {
    vec_each (piece, &code->pieces)
        vec_free(&piece->instructions);
    map_free(&code->pieces);
    strtab_deinit(&code->strings);
}

static struct decoded_key key_of(enum arch arch, const struct disasm_piece *piece) {
    XXH128_hash_t hash = XXH3_128bits(piece->bytes, piece->size);
    return (struct decoded_key){piece->addr, arch, hash.low64, hash.high64};
}

static struct error *decode_new(struct decoded_code *code, enum arch arch,
                                const struct disasm_piece *pieces, size_t count) {
    AUTO(vec_free) VEC(struct disasm_piece) fresh = {0};
    for (size_t i = 0; i < count; i++)
        if (!map_get(&code->pieces, key_of(arch, &pieces[i])))
            vec_push(&fresh, pieces[i]);
    struct error *error =
        fresh.count ? disasm_run(arch, fresh.at, fresh.count, &code->strings) : NULL;
    vec_each (piece, &fresh) {
        if (error || map_get(&code->pieces, key_of(arch, piece)))
            vec_free(&piece->instructions);
        else
            map_put(&code->pieces, key_of(arch, piece))->instructions = piece->instructions;
    }
    return error;
}

struct error *decoded_code_fill(struct decoded_code *code, enum arch arch,
                                struct disasm_piece *pieces, size_t count) {
    TRY(decode_new(code, arch, pieces, count));
    for (size_t i = 0; i < count; i++) {
        const instruction_list *known =
            &map_get(&code->pieces, key_of(arch, &pieces[i]))->instructions;
        pieces[i].instructions = (instruction_list){
            xmemdup(known->at, known->count * sizeof *known->at), known->count, known->count};
    }
    return NULL;
}
