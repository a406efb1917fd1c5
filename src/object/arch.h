/* What reading a file's code needs to know of its processor. Any operation may be NULL. */
#pragma once
#include "base/instruction.h"
#include "object/object.h"
#include "unwind/row.h"

/* What may be a PLT stub: it is one if a relocation fills its slot. */
struct stub {
    uint64_t start, size_limit, slot_addr;
};

typedef VEC(struct stub) stub_list;

/* An entry leads to `base` plus itself, shifted left. */
struct jump_table {
    uint64_t jump_addr; /* of some byte of the jump */
    uint64_t addr, base;
    uint32_t count; /* 0 if the code checks no bound */
    uint32_t entry_size, shift;
    bool is_signed;
};

typedef VEC(struct jump_table) jump_table_list;

/* A file's call frame information, as it stands. */
struct row_source {
    const struct unwind_abi *abi;
    bool (*find)(void *context, uint64_t elf_addr, struct unwind_row *ret);
    void *context;
};

/* How objdump and llvm-objdump are run, and how their listings read. */
struct assembly {
    int elf_class;
    const char *cross_tool, *cross_package;
    const char *llvm_option;
    const char *comment;     /* what starts one */
    const char *pc_relative; /* marks an operand whose address the comment gives; may be NULL */
    bool (*is_prefix)(const char *word); /* may be NULL */
    enum flow (*flow)(const char *mnemonic, const char *operands);
    bool (*is_direct_call)(const struct instruction *call);
};

struct object_arch {
    bool has_thumb; /* the lowest bit of a symbol's address chooses the instruction set */
    const struct assembly *assembly; /* NULL if sonde cannot disassemble it */
    /* The types of the relocations of GOT slots, if there is `find_stubs`. */
    uint32_t lazy_slot, eager_slot, ifunc_slot;
    /* These two append, in order, for the code at `addr`: its stubs, and the addresses it forms. */
    void (*find_stubs)(struct object *object, struct cursor code, uint64_t addr, stub_list *ret);
    void (*find_addresses)(struct object *object, struct cursor code, uint64_t addr, u64_list *ret);
    void (*find_jump_tables)(struct cursor code, uint64_t addr, jump_table_list *ret);
    bool (*is_no_op)(struct cursor code);
    /* Corrects the known mistakes of call frame information. */
    void (*mend_row)(const struct row_source *source, uint64_t elf_addr, struct unwind_row *row);
};

/* All zeroes for a processor that has no file here. */
const struct object_arch *object_arch_of(enum arch arch);
