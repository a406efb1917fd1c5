#include "object/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "object/arch.h"
#include "object/debug_file.h"
#include "unwind/arch.h"

struct cfi {
    struct object *object;
    const struct unwind_abi *abi;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf; /* for .debug_frame */
    bool tried_dwarf;
};

struct cfi *cfi_create(struct object *object) {
    struct cfi *cfi = xcalloc(1, sizeof *cfi);
    cfi->object = object;
    cfi->abi = unwind_abi(object_arch(object));
    cfi->eh_frame = dwarf_getcfi_elf(object_elf(object));
    return cfi;
}

void cfi_destroy(struct cfi *cfi) {
    if (!cfi)
        return;
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    free(cfi);
}

static bool has_debug_frame(const struct object *object) {
    GElf_Shdr header;
    return object && (object_section(object, ".debug_frame", &header) ||
                      object_section(object, ".zdebug_frame", &header));
}

/* libdw inflates every debug section when it opens a file, so it is asked only with good cause. */
static Dwarf_CFI *debug_frame(struct cfi *cfi) {
    if (!cfi->tried_dwarf) {
        cfi->tried_dwarf = true;
        struct object *holder =
            has_debug_frame(cfi->object) ? cfi->object : debug_file_of(cfi->object);
        if (has_debug_frame(holder))
            cfi->dwarf = dwarf_begin_elf(object_elf(holder), DWARF_C_READ, NULL);
    }
    return cfi->dwarf ? dwarf_getcfi(cfi->dwarf) : NULL;
}

/* The index of the operation that a branch goes to, which is `count` for the end. */
static uint64_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch) {
    uint64_t offset = branch->offset + 3 + (uint64_t)(int16_t)branch->number;
    size_t index = 0;
    while (index < count && ops[index].offset != offset)
        index++;
    return index;
}

static struct unwind_operation convert_operation(const Dwarf_Op *ops, size_t count,
                                                 const Dwarf_Op *op) {
    unsigned code = op->atom;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31)
        return (struct unwind_operation){code - DW_OP_lit0, DW_OP_constu};
    if (code >= DW_OP_const1u && code <= DW_OP_consts)
        return (struct unwind_operation){op->number, DW_OP_constu};
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
        return (struct unwind_operation){op->number, DW_OP_bregx, code - DW_OP_breg0};
    if (code == DW_OP_bregx)
        return (struct unwind_operation){op->number2, code, (uint32_t)MIN(op->number, UINT32_MAX)};
    if (code == DW_OP_skip || code == DW_OP_bra)
        return (struct unwind_operation){branch_target(ops, count, op), code};
    return (struct unwind_operation){op->number, code};
}

static bool fits_place(uint64_t number) {
    return (int64_t)number == (int32_t)number;
}

/* libdw gives every rule as an expression. The common ones are turned back. */
static struct unwind_place convert_place(const Dwarf_Op *ops, size_t count, bool is_value,
                                         struct unwind_table *table) {
    if (count && ops[count - 1].atom == DW_OP_stack_value) {
        is_value = true;
        count--;
    }
    if (count == 1 && ops->atom == DW_OP_regx && ops->number < UNWIND_REGISTERS)
        return (struct unwind_place){PLACE_REGISTER_PLUS, (uint16_t)ops->number};
    if (count == 1 && is_value && ops->atom == DW_OP_bregx && ops->number < UNWIND_REGISTERS &&
        fits_place(ops->number2))
        return (struct unwind_place){PLACE_REGISTER_PLUS, (uint16_t)ops->number,
                                     (int32_t)ops->number2};
    bool adds = count == 2 && ops[1].atom == DW_OP_plus_uconst && fits_place(ops[1].number);
    if ((count == 1 || adds) && ops->atom == DW_OP_call_frame_cfa)
        return (struct unwind_place){is_value ? PLACE_CFA_PLUS : PLACE_AT_CFA,
                                     .value = adds ? (int32_t)ops[1].number : 0};
    /* One that is too long is left empty, which fails when it is evaluated. */
    struct unwind_expression expression = {.count = count <= UNWIND_MAX_OPERATIONS ? count : 0};
    for (size_t i = 0; i < expression.count; i++)
        expression.operations[i] = convert_operation(ops, count, &ops[i]);
    return (struct unwind_place){is_value ? PLACE_EXPRESSION : PLACE_AT_EXPRESSION,
                                 .value = unwind_table_add_expression(table, &expression)};
}

static bool read_place(Dwarf_Frame *frame, int number, struct unwind_table *table,
                       struct unwind_place *ret) {
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count))
        return false;
    *ret = count ? convert_place(ops, count, false, table)
                 : (struct unwind_place){ops ? PLACE_UNDEFINED : PLACE_SAME};
    return true;
}

static bool read_row(const struct unwind_abi *abi, Dwarf_Frame *frame, struct unwind_table *table,
                     struct unwind_row *ret) {
    bool is_signal;
    Dwarf_Op *ops;
    size_t count;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    if (return_column < 0 || return_column >= abi->count || dwarf_frame_cfa(frame, &ops, &count))
        return false;
    /* For a register that the data does not mention, libdw 0.188 has defaults that are not the
     * ABI's: rbx is lost and rax is kept. */
    *ret = unwind_entry_row(abi);
    ret->cfa = convert_place(ops, count, true, table);
    ret->is_signal = is_signal;
    for (int number = 0; number < abi->pc; number++) {
        struct unwind_place place;
        bool outlives_call = is_signal || ret->registers[number].kind != PLACE_UNDEFINED;
        if (outlives_call && read_place(frame, number, table, &place) && place.kind > PLACE_SAME)
            ret->registers[number] = place;
    }
    struct unwind_place *pc = &ret->registers[abi->pc];
    if (!read_place(frame, return_column, table, pc))
        return false;
    if (pc->kind == PLACE_SAME)
        *pc = (struct unwind_place){PLACE_REGISTER_PLUS, (uint16_t)return_column};
    return true;
}

struct lookup {
    struct cfi *cfi;
    struct unwind_table *table;
};

static bool find_row(void *context, uint64_t elf_addr, struct unwind_row *ret) {
    const struct lookup *lookup = context;
    struct cfi *cfi = lookup->cfi;
    AUTO_FREE Dwarf_Frame *frame = NULL;
    bool found = !dwarf_cfi_addrframe(cfi->eh_frame, elf_addr, &frame) ||
                 !dwarf_cfi_addrframe(debug_frame(cfi), elf_addr, &frame);
    return found && read_row(cfi->abi, frame, lookup->table, ret);
}

struct unwind_rule cfi_find(struct cfi *cfi, uint64_t elf_addr, struct unwind_table *table) {
    struct unwind_row row;
    struct lookup lookup = {cfi, table};
    if (!find_row(&lookup, elf_addr, &row))
        return (struct unwind_rule){.kind = RULE_NONE};
    const struct object_arch *arch = object_arch_of(cfi->abi->arch);
    if (arch->mend_row)
        arch->mend_row(&(struct row_source){cfi->abi, find_row, &lookup}, elf_addr, &row);
    return unwind_table_add_row(table, cfi->abi, &row);
}
