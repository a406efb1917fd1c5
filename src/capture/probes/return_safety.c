#include "capture/probes/return_safety.h"

#include "base/text.h"

static bool is_c_library(const struct probe_file *file) {
    const char *name = probe_file_name(file);
    return text_starts_with(name, "libc.so") || text_starts_with(name, "ld-");
}

/* Symbols that are only imported count too, so this searches the tables of their names. */
static bool mentions_hazard(const struct object *object, const char *table) {
    static const char *const hazards[] = {"_Unwind_",     "__cxa_throw", "makecontext",
                                          "swapcontext",  "setcontext",  "pthread_cancel",
                                          "pthread_exit", "dlopen"};
    GElf_Shdr header;
    struct cursor names = object_section_bytes(object_section(object, table, &header));
    for (size_t i = 0; i < COUNT_OF(hazards) && names.left; i++)
        if (memmem(names.at, names.left, hazards[i], strlen(hazards[i])))
            return true;
    return false;
}

static bool is_plain_c(const struct object *object) {
    GElf_Shdr header;
    return object_section(object, ".dynstr", &header) &&
           !object_section(object, ".gcc_except_table", &header) &&
           !object_section(object, ".gopclntab", &header) &&
           !object_section(object, ".go.buildinfo", &header) &&
           !mentions_hazard(object, ".dynstr") && !mentions_hazard(object, ".strtab");
}

const char *return_safety_doubt(struct probe_files *files, const struct probe_file *file) {
    const probe_file_list *target = probe_files_of_target(files);
    bool is_used = false;
    vec_each (other, target) {
        is_used |= *other == file;
        if (!is_c_library(*other) && !is_plain_c((*other)->object))
            return "the target may use exceptions or coroutines";
    }
    /* vfork, setjmp and dlsym look at their own return address. */
    if (is_c_library(file))
        return "the C library looks at return addresses";
    return is_used && probe_files_target_is_all(files) ? NULL
                                                       : "not all of the target's code is known";
}
