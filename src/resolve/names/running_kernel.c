#include "resolve/names/running_kernel.h"

#include "base/file.h"
#include "base/text.h"
#include "object/build_id.h"
#include "resolve/names/kallsyms.h"
#include "resolve/names/kernel_lookup.h"

enum {
    KALLSYMS_LIMIT = 256 << 20,
    NOTES_LIMIT = 1 << 16,
    MODULES_LIMIT = 1 << 20
};

struct running_kernel {
    struct kernel_lookup *lookup;
    struct kallsyms symbols; /* only the first few if there is a `lookup` */
    bool has_symbols;
};

struct running_kernel *running_kernel_create(void) {
    return xcalloc(1, sizeof(struct running_kernel));
}

void running_kernel_destroy(struct running_kernel *kernel) {
    if (kernel)
        running_kernel_forget(kernel);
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

/* Only per-CPU variables and a little start-up code come before _stext. */
static void read_first_symbols(struct kallsyms *ret) {
    enum {
        ALIASES_OF_STEXT = 8
    };
    struct buffer text = {0};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    FILE *list = fopen("/proc/kallsyms", "re");
    for (int after = 0; list && after < ALIASES_OF_STEXT && getline(&line, &capacity, list) > 0;) {
        buffer_text(&text, line);
        after += after || text_ends_with(line, " _stext\n");
    }
    if (list)
        (void)fclose(list);
    kallsyms_init(ret, &text);
}

static const struct kallsyms *symbols_of(struct running_kernel *kernel) {
    if (kernel->has_symbols)
        return &kernel->symbols;
    kernel->has_symbols = true;
    read_first_symbols(&kernel->symbols);
    if (!kernel->symbols.text_addr)
        return &kernel->symbols;
    kernel->lookup = kernel_lookup_create();
    if (!kernel->lookup) {
        kallsyms_deinit(&kernel->symbols);
        kallsyms_read(&kernel->symbols, "/proc/kallsyms");
    }
    return &kernel->symbols;
}

bool running_kernel_start(struct running_kernel *kernel, uint64_t *text, uint64_t *stext) {
    *text = symbols_of(kernel)->text_addr;
    *stext = symbols_of(kernel)->stext_addr;
    return *text;
}

bool running_kernel_ends_at(uint64_t addr) {
    AUTO(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read("/proc/kallsyms", KALLSYMS_LIMIT, &text));
    for (char *rest = buffer_string(&text); rest;) {
        const char *line = strsep(&rest, "\n");
        if ((text_ends_with(line, " _etext") || text_ends_with(line, " _edata")) &&
            strtoull(line, NULL, 16) == addr)
            return true;
    }
    return false;
}

bool running_kernel_find(struct running_kernel *kernel, uint64_t addr, struct function *ret) {
    const struct kallsyms *symbols = symbols_of(kernel);
    if (kernel->lookup)
        return kernel_lookup_find(kernel->lookup, addr, ret);
    const struct function *found = function_list_find(&symbols->functions, addr);
    if (found)
        *ret = *found;
    return found;
}

bool running_kernel_find_generated(struct running_kernel *kernel, uint64_t addr,
                                   struct function *ret) {
    /* The list does not say where such code ends. */
    return kernel->lookup && kernel_lookup_find(kernel->lookup, addr, ret);
}

void running_kernel_forget(struct running_kernel *kernel) {
    kallsyms_deinit(&kernel->symbols);
    kernel_lookup_destroy(kernel->lookup);
    *kernel = (struct running_kernel){0};
}
