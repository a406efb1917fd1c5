/* An ELF file that holds both skeleton units and the package with the rest of them. */
#include "object/scopes.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct cursor section_of(const struct object *object, const char *name) {
    GElf_Shdr header;
    return object_section_bytes(object_section(object, name, &header));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct object *object = NULL;
    error_destroy(object_open_memory(xmemdup(bytes, size), size, "/nowhere/input", &object));
    if (!object)
        return 0;
    Dwarf *dwarf = dwarf_begin_elf(object_elf(object), DWARF_C_READ, NULL);
    struct split_source source = {
        object, object, section_of(object, ".debug_addr"), section_of(object, ".debug_ranges"),
        object, true};
    Dwarf_Die die;
    for (Dwarf_CU *next = NULL;
         dwarf && !dwarf_get_units(dwarf, next, &next, NULL, NULL, &die, NULL);) {
        struct split_unit *unit =
            die.addr && split_unit_file(&die) ? split_unit_open(&source, &die) : NULL;
        AUTO(scopes_deinit) struct scopes scopes = {0};
        if (unit)
            scopes_init(&scopes, &die, unit);
        split_unit_destroy(unit);
    }
    dwarf_end(dwarf);
    split_source_deinit(&source);
    return 0;
}
