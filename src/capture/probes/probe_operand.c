#include "capture/probes/probe_operand.h"

#include "capture/probes/arch.h"

struct fetch operand_parse(const struct operand_place *place, const char *text) {
    AUTO_FREE char *copy = xstrdup(text);
    const struct probe_arch *arch = probe_arch_of(place->arch);
    return arch->parse_operand ? arch->parse_operand(place, copy) : fetch_unavailable;
}

/* [-]SIZE[f]@OPERAND, where the minus means signed and the f floating-point. Old notes have only
 * the operand. */
static struct fetch sdt_argument(const struct operand_place *place, const char *text) {
    char *end;
    long size = strtol(text, &end, 10);
    bool is_real = *end == 'f';
    if (end == text || end[is_real] != '@')
        return operand_parse(place, text);
    struct fetch fetch = operand_parse(place, end + is_real + 1);
    unsigned long bytes = size < 0 ? -(unsigned long)size : (unsigned long)size;
    if (bytes != 8 && bytes != 4 && (is_real || (bytes != 2 && bytes != 1)))
        return fetch_unavailable;
    fetch.size = (unsigned)bytes;
    fetch.type = is_real ? VALUE_REAL : size < 0 ? VALUE_SIGNED : VALUE_UNSIGNED;
    return fetch;
}

void operand_parse_sdt(const struct operand_place *place, const char *arguments, fetch_list *ret) {
    while (*(arguments += strspn(arguments, " "))) {
        /* Spaces part the arguments, but not inside brackets. */
        size_t length = 0;
        for (int depth = 0; arguments[length]; length++) {
            char next = arguments[length];
            depth += (next == '[' || next == '(') - (next == ']' || next == ')');
            if (next == ' ' && depth <= 0)
                break;
        }
        AUTO_FREE char *text = xstrndup(arguments, length);
        vec_push(ret, sdt_argument(place, text));
        arguments += length;
    }
}

struct site_in_object {
    struct object *object;
    const struct sdt_site *site;
};

static bool find_variable(void *context, const char *name, uint64_t *ret) {
    const struct site_in_object *where = context;
    return sdt_find_variable(where->object, where->site, name, ret);
}

void operand_parse_site(struct object *object, const struct sdt_site *site, fetch_list *ret) {
    struct site_in_object where = {object, site};
    struct operand_place place = {object_arch(object), site->elf_addr, 0, find_variable, &where};
    object_offset_of_addr(object, site->elf_addr, &place.file_offset);
    operand_parse_sdt(&place, site->arguments, ret);
}

struct fetch operand_of_call(enum arch arch, unsigned argument) {
    return probe_arch_of(arch)->argument(argument);
}

struct fetch operand_of_return_address(enum arch arch) {
    return probe_arch_of(arch)->return_address;
}
