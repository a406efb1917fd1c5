#include "object/arch_x86_64.h"

/* lea distance(%got),%register */
static void find_addresses(struct object *object, struct cursor code, uint64_t addr,
                           u64_list *ret) {
    (void)addr;
    uint64_t got = object_dynamic(object, DT_PLTGOT);
    for (; code.left; cursor_u8(&code)) {
        struct cursor at = code;
        uint8_t opcode = cursor_u8(&at), operands = cursor_u8(&at);
        uint32_t distance = cursor_u32(&at);
        if (!at.failed && opcode == 0x8d && (operands & 0xc0) == 0x80)
            vec_push(ret, (uint32_t)(got + distance));
    }
}

const struct object_arch object_arch_i686 = {
    .assembly = &x86_assembly_32,
    .lazy_slot = R_386_JMP_SLOT,
    .eager_slot = R_386_GLOB_DAT,
    .ifunc_slot = R_386_IRELATIVE,
    .find_stubs = x86_find_stubs,
    .find_addresses = find_addresses,
    .is_no_op = x86_is_no_op,
};
