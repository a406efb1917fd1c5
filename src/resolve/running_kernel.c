#include "resolve/running_kernel.h"

#include "base/file.h"
#include "base/text.h"
#include "object/build_id.h"
#include "resolve/kallsyms.h"

enum {
    KALLSYMS_LIMIT = 256 << 20,
    NOTES_LIMIT = 1 << 16,
    MODULES_LIMIT = 1 << 20
};

struct running_kernel {
    struct kallsyms symbols;
    bool has_symbols;
};

struct running_kernel *running_kernel_create(void) {
    return xcalloc(1, sizeof(struct running_kernel));
}

void running_kernel_destroy(struct running_kernel *kernel) {
    if (kernel)
        kallsyms_deinit(&kernel->symbols);
    free(kernel);
}

char *running_kernel_build_id(const char *module) {
    AUTO_FREE char *path = module ? xasprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
                                              (int)strcspn(module + 1, "]/"), module + 1)
                                  : xstrdup("/sys/kernel/notes");
    AUTO(buffer_deinit) struct buffer notes = {0};
    error_destroy(file_read(path, NOTES_LIMIT, &notes));
    return build_id_in_notes(cursor_over(notes.at, notes.count));
}

/* name size users dependents state address */
static void parse_module(const char *line, module_list *ret) {
    enum {
        NAME,
        SIZE,
        ADDRESS = 5
    };
    AUTO(text_list_free) owned_text_list fields = {0};
    text_split(line, " ", &fields);
    struct loaded_module module;
    if (fields.count <= ADDRESS || !text_to_u64(fields.at[SIZE], &module.size) ||
        !text_to_u64(fields.at[ADDRESS], &module.start) || !module.start)
        return;
    (void)snprintf(module.name, sizeof module.name, "[%.60s]", fields.at[NAME]);
    vec_push(ret, module);
}

void running_kernel_modules(module_list *ret) {
    AUTO(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read("/proc/modules", MODULES_LIMIT, &text));
    for (char *rest = buffer_string(&text); rest;)
        parse_module(strsep(&rest, "\n"), ret);
}

static const struct kallsyms *symbols_of(struct running_kernel *kernel) {
    if (!kernel->has_symbols) {
        struct buffer text = {0};
        error_destroy(file_read("/proc/kallsyms", KALLSYMS_LIMIT, &text));
        kallsyms_init(&kernel->symbols, &text);
        kernel->has_symbols = true;
    }
    return &kernel->symbols;
}

bool running_kernel_start(struct running_kernel *kernel, uint64_t *text, uint64_t *stext) {
    *text = symbols_of(kernel)->text_addr;
    *stext = symbols_of(kernel)->stext_addr;
    return *text;
}

bool running_kernel_find(struct running_kernel *kernel, uint64_t addr, struct function *ret) {
    const struct function *found = function_list_find(&symbols_of(kernel)->functions, addr);
    if (found)
        *ret = *found;
    return found;
}

void running_kernel_forget(struct running_kernel *kernel) {
    kallsyms_deinit(&kernel->symbols);
    kernel->has_symbols = false;
}
