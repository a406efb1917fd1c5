#include "base/arch.h"

#include <elf.h>

#include "base/text.h"

#define FAMILY(constant, name, alias, machine) {#name, alias, machine},
static const struct {
    const char *name, *alias;
    uint16_t machine;
} families[] = {{"unknown"}, EACH_ARCH(FAMILY)};

const char *arch_name(enum arch arch) {
    return families[arch < ARCH_COUNT ? arch : ARCH_UNKNOWN].name;
}

enum arch arch_from_name(const char *name) {
    for (enum arch arch = ARCH_UNKNOWN + 1; arch < ARCH_COUNT; arch++)
        if (!strcmp(name, families[arch].name) || text_matches(families[arch].alias, name))
            return arch;
    return ARCH_UNKNOWN;
}

uint16_t arch_elf_machine(enum arch arch) {
    return families[arch < ARCH_COUNT ? arch : ARCH_UNKNOWN].machine;
}

enum arch arch_from_elf_machine(uint16_t machine) {
    for (enum arch arch = ARCH_UNKNOWN + 1; arch < ARCH_COUNT; arch++)
        if (families[arch].machine == machine)
            return arch;
    return ARCH_UNKNOWN;
}
