#include "resolve/kallsyms.h"

#include "base/text.h"

enum obscurity {
    UNDERSCORE = 1,
    NOT_GLOBAL = 4,
    COMPATIBILITY = 8,
    MARKER = 16,
    NOT_CODE = 32
};

/* The linker script's marks share their address with a function. */
static bool is_marker(const char *name) {
    return *name == '_' &&
           (text_ends_with(name, "text") || text_ends_with(name, "_text_start") ||
            text_ends_with(name, "_text_end") || text_ends_with(name, "_thunk_start"));
}

static bool ends_code(const char *name) {
    return !strcmp(name, "_etext") || !strcmp(name, "_einittext");
}

static uint32_t obscurity_of(char type, const char *name) {
    if (!strchr("tTwW", type) || ends_code(name))
        return NOT_CODE;
    uint32_t obscurity = UNDERSCORE * MIN(strspn(name, "_"), 3) + (type == 'T' ? 0 : NOT_GLOBAL);
    obscurity += text_starts_with(name, "__ia32_") ? COMPATIBILITY : 0;
    return obscurity + (is_marker(name) ? MARKER : 0);
}

static void parse_line(struct kallsyms *symbols, char *line) {
    char *at;
    uint64_t addr = strtoull(line, &at, 16);
    if (!addr || at[0] != ' ' || !at[1] || at[2] != ' ' || at[3] == '$')
        return;
    char *name = at + 3;
    name[strcspn(name, "\t\r ")] = '\0';
    if (!strcmp(name, "_text"))
        symbols->text_addr = addr;
    if (!strcmp(name, "_stext"))
        symbols->stext_addr = addr;
    vec_push(
        &symbols->functions,
        (struct function){.start = addr, .name = name, .obscurity = obscurity_of(at[1], name)});
}

/* Data symbols serve only to end the function before them, and keep a size of 0. */
static void set_sizes(function_list *functions) {
    uint64_t next = UINT64_MAX;
    for (size_t i = functions->count; i--;) {
        struct function *function = &functions->at[i];
        if (i + 1 < functions->count && function[1].start != function->start)
            next = function[1].start;
        function->size = function->obscurity == NOT_CODE ? 0 : next - function->start;
    }
}

void kallsyms_init(struct kallsyms *symbols, struct buffer *text) {
    *symbols = (struct kallsyms){.text = *text};
    *text = (struct buffer){0};
    for (char *rest = buffer_string(&symbols->text); rest;)
        parse_line(symbols, strsep(&rest, "\n"));
    if (!symbols->text_addr)
        symbols->text_addr = symbols->stext_addr;
    function_list_sort(&symbols->functions);
    set_sizes(&symbols->functions);
}

void kallsyms_deinit(struct kallsyms *symbols) {
    buffer_deinit(&symbols->text);
    vec_free(&symbols->functions);
    *symbols = (struct kallsyms){0};
}
