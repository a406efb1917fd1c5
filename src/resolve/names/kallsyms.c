#include "resolve/names/kallsyms.h"

#include "base/file.h"

#define NOT_CODE UINT32_MAX

enum {
    SIZE_LIMIT = 256 << 20
};

static bool ends_code(const char *name) {
    return !strcmp(name, "_etext") || !strcmp(name, "_einittext");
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
    /* The kernel lists the alias that it prefers first. */
    bool is_code = strchr("tTwW", at[1]) && !ends_code(name);
    uint32_t obscurity = is_code ? (uint32_t)symbols->functions.count : NOT_CODE;
    vec_push(&symbols->functions, (struct function){addr, 0, name, obscurity});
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

void kallsyms_read(struct kallsyms *symbols, const char *path) {
    struct buffer text = {0};
    error_destroy(file_read(path, SIZE_LIMIT, &text));
    kallsyms_init(symbols, &text);
}

void kallsyms_deinit(struct kallsyms *symbols) {
    buffer_deinit(&symbols->text);
    vec_free(&symbols->functions);
    *symbols = (struct kallsyms){0};
}
