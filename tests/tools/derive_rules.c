/* derive_rules FILE STRIDE symbols|stripped [list]
 *
 * Holds the rules that are derived from machine code against the compiler's own unwind data, at
 * every STRIDE-th instruction and return address of a file for either processor. Prints JSON. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "object/cfi.h"
#include "object/ranges.h"
#include "resolve/stacks/file_rules.h"
#include "unwind/arch.h"

struct audit {
    struct object *object;
    struct functions *functions;
    struct cfi *cfi;
    struct unwind_table table;
    bool lists;
    bool is_stripped; /* functions have no bounds, but callees keep their names */
    uint64_t same, other_base, unproven, wrong, spent_ns;
};

static void compare(struct audit *audit, uint64_t addr, bool exact) {
    struct unwind_rule told = cfi_find(audit->cfi, addr - !exact, &audit->table);
    if (told.kind != RULE_SP && told.kind != RULE_FP)
        return;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct file_code code = {audit->object, audit->functions};
    struct unwind_question question = audit->is_stripped ? (struct unwind_question){addr, exact}
                                                         : file_rules_question(code, addr, exact);
    struct unwind_rule derived = file_rules_derive(code, question, &audit->table);
    audit->spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    /* For a while, a link register's value is both saved and in the register. */
    bool same = derived.cfa_offset == told.cfa_offset &&
                (derived.return_offset == told.return_offset ||
                 (exact && (!derived.return_offset || !told.return_offset)));
    uint64_t *count = derived.kind == RULE_NONE   ? &audit->unproven
                      : derived.kind != told.kind ? &audit->other_base
                      : same                      ? &audit->same
                                                  : &audit->wrong;
    ++*count;
    if (audit->lists && (count == &audit->wrong || count == &audit->unproven))
        (void)fprintf(stderr, "%s %" PRIx64 " exact %d: CFA %d, not %d\n",
                      count == &audit->wrong ? "wrong" : "unproven", addr, exact,
                      derived.cfa_offset, told.cfa_offset);
}

int main(int argc, char **argv) {
    struct audit audit = {argc > 3 ? object_try(argv[1], NULL) : NULL, .lists = argc > 4};
    if (!audit.object)
        return 2;
    audit.cfi = cfi_create(audit.object);
    audit.functions = functions_create(audit.object);
    audit.is_stripped = !strcmp(argv[3], "stripped");
    uint64_t stride = strtoull(argv[2], NULL, 10), count = 0;
    AUTO(vec_free) function_list ranges = {0};
    ranges_read(audit.object, &ranges);
    vec_each (range, &ranges) {
        struct unwind_instruction next;
        for (uint64_t addr = range->start; function_covers(range, addr); addr += next.length) {
            uint8_t code[UNWIND_INSTRUCTION_BYTES];
            if (!object_read(audit.object, addr, code, sizeof code))
                break;
            next = (struct unwind_instruction){0};
            unwind_arch_of(object_arch(audit.object))->decode(code, &next);
            if (next.is_padding || ++count % stride)
                continue;
            compare(&audit, addr, true);
            if (next.flow == NEXT_CALL || next.flow == NEXT_INDIRECT_CALL)
                compare(&audit, addr + next.length, false);
        }
    }
    printf("{\"same\": %" PRIu64 ", \"otherBase\": %" PRIu64 ", \"unproven\": %" PRIu64
           ", \"wrong\": %" PRIu64 ", \"spentNs\": %" PRIu64 "}\n",
           audit.same, audit.other_base, audit.unproven, audit.wrong, audit.spent_ns);
    unwind_table_deinit(&audit.table);
    functions_destroy(audit.functions);
    cfi_destroy(audit.cfi);
    object_destroy(audit.object);
    return 0;
}
