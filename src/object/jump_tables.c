#include "object/jump_tables.h"

#include "object/arch.h"

enum {
    MOST_TABLES = 512,
    MOST_ENTRIES = 1024,
};

static bool starts_a_table(const jump_table_list *tables, uint64_t addr) {
    vec_each (table, tables)
        if (table->addr == addr)
            return true;
    return false;
}

static bool read_target(struct object *object, const struct jump_table *table, uint32_t index,
                        uint64_t *ret) {
    uint64_t entry = 0, sign = (uint64_t)table->is_signed << (8 * table->entry_size - 1);
    if (!object_read(object, table->addr + index * table->entry_size, &entry, table->entry_size))
        return false;
    *ret = table->base + (((entry ^ sign) - sign) << table->shift);
    return true;
}

void jump_tables_read(struct object *object, struct cursor code, uint64_t elf_addr,
                      jump_case_list *ret) {
    const struct object_arch *arch = object_arch_of(object_arch(object));
    AUTO(vec_free) jump_table_list tables = {0};
    if (arch->find_jump_tables)
        arch->find_jump_tables(code, elf_addr, &tables);
    tables.count = MIN(tables.count, MOST_TABLES);
    vec_each (table, &tables) {
        size_t before = ret->count;
        uint32_t index = 0;
        uint64_t target;
        for (; index < MOST_ENTRIES && read_target(object, table, index, &target); index++) {
            bool is_inside = target - elf_addr < code.left;
            bool has_ended =
                table->count
                    ? index == table->count
                    : !is_inside ||
                          (index &&
                           starts_a_table(&tables, table->addr + index * table->entry_size));
            if (has_ended)
                break;
            if (is_inside)
                vec_push(ret, (struct jump_case){table->jump_addr, target});
        }
        /* Some cases may be in the function's cold part. If most are, this is not its table. */
        if (index < table->count || index == MOST_ENTRIES || ret->count - before < 2 ||
            4 * (ret->count - before) < index)
            ret->count = before;
    }
}
