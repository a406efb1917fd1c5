#include "resolve/stacks/file_rules.h"

#include "unwind/arch.h"

static void read_code(void *context, uint64_t addr, uint8_t *ret, size_t size) {
    struct object *object = ((const struct file_code *)context)->object;
    uint64_t offset;
    if (object_read(object, addr, ret, size) || size == 1 ||
        !(object_offset_of_addr(object, addr, &offset) ||
          object_offset_of_addr(object, addr + size - 1, &offset)))
        return;
    read_code(context, addr, ret, size / 2);
    read_code(context, addr + size / 2, ret + size / 2, size - size / 2);
}

/* Stripping leaves the names of what is called in other files. */
static bool never_returns(void *context, uint64_t addr) {
    static const char *const names[] = {
        "abort",
        "exit",
        "_exit",
        "_Exit",
        "pthread_exit",
        "err",
        "errx",
        "longjmp",
        "_longjmp",
        "siglongjmp",
        "__longjmp_chk",
        "__assert_fail",
        "__stack_chk_fail",
        "__chk_fail",
        "__cxa_throw",
        "__cxa_rethrow",
        "_Unwind_Resume",
        "_ZSt9terminatev",
    };
    struct functions *functions = ((const struct file_code *)context)->functions;
    struct function callee;
    if (!functions || !functions_find(functions, addr, &callee) || !callee.name)
        return false;
    size_t length = strcspn(callee.name, "@");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strncmp(callee.name, names[i], length) && !names[i][length])
            return true;
    return !strncmp(callee.name, "_ZSt", 4) && strstr(callee.name, "__throw_");
}

struct unwind_question file_rules_question(struct file_code code, uint64_t elf_addr, bool exact) {
    struct unwind_question question = {elf_addr, exact};
    struct function function;
    if (code.functions && functions_find(code.functions, elf_addr - !exact, &function)) {
        question.start = function.start;
        question.end = function.start + function.size;
        question.start_is_entry = function.name && !strstr(function.name, ".cold");
    }
    return question;
}

struct unwind_rule file_rules_derive(struct file_code code, struct unwind_question question,
                                     struct unwind_table *table) {
    return unwind_derive(unwind_abi(object_arch(code.object)),
                         (struct unwind_text){read_code, &code, never_returns}, &question, table);
}
