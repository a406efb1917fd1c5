/* Any text, taken as a hot function's instructions, goes through the view of loops: its flow graph,
 * values, chains and advice. The first line is the compiler's producer, and starts with a letter
 * for the processor. Each further line is an instruction one byte long, so targets are line
 * numbers. */
#include "analysis/views/view.h"
#include "model/disassembler.h"
#include "model/memory_source.h"
#include "object/disasm_listing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    START = 0x10,
    SAMPLES = 100,
};

static struct buffer listing;
static struct strtab strings;

static void fetch_nothing(const struct disassembler *self, struct dict *dict, symbol_id function) {
    (void)self, (void)dict, (void)function;
}

static symbol_id function_at(const struct disassembler *self, struct dict *dict, image_id image,
                             uint64_t elf_addr) {
    static const char *const names[] = {"sqrt", "abort", "helper", "memcpy"};
    (void)self;
    return dict_add_symbol(dict, image, names[elf_addr % COUNT_OF(names)], elf_addr, 1,
                           SYMBOL_NAMED);
}

static struct error *decode(const struct disassembler *self, enum arch arch,
                            struct disasm_piece *pieces, size_t count) {
    (void)self;
    return disasm_listing_parse(arch, buffer_string(&listing), pieces, count, &strings)
               ? NULL
               : error_new("no listing");
}

static struct error *simulate(const char *triple, const char *processor, const char *assembly,
                              struct simulation *ret) {
    (void)triple, (void)processor;
    *ret = (struct simulation){1, (double)strlen(assembly), 1, 2, 1};
    return NULL;
}

/* Returns how many instructions it has. */
static size_t make_listing(char *lines) {
    size_t count = 0;
    listing.count = 0;
    buffer_text(&listing, "Disassembly of section " DISASM_SECTION_PREFIX "0:\n");
    for (char *line; (line = strsep(&lines, "\n"));)
        buffer_printf(&listing, "%zx:\t%s\n", START + count++, line);
    return count;
}

static struct source *make_source(const char *producer, size_t instructions) {
    enum arch arch = *producer == 'a' ? ARCH_AARCH64 : ARCH_X86_64;
    struct dict *dict = dict_create();
    struct memory_source *memory = memory_source_create(dict);
    dict_add_origin(dict, (struct origin){.arch = arch, .rank = NO_RANK});
    event_id event = dict_add_event(dict, "cpu-clock");
    dict->events.at[event].flags = EVENT_NANOSECONDS;
    image_id image = dict_add_image(dict, "/nowhere/app", NULL, IMAGE_PROGRAM);
    symbol_id symbol = dict_add_symbol(dict, image, "hot", START, instructions, SYMBOL_NAMED);
    struct code *code = map_put(&dict->codes, symbol);
    code->arch = arch;
    code->producer = dict_add_string(dict, producer + (*producer != 0));
    vec_extend(&code->bytes, instructions);
    for (size_t i = 0; i < instructions; i++) {
        stack_id stack = dict_add_stack(dict, 0, dict_add_frame(dict, symbol, START + i, 0));
        vec_push(&memory->batch.records,
                 (struct record){.weight = SAMPLES, .stack = stack, .count = SAMPLES});
    }
    return &memory->source;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct disassembler disassembler = {fetch_nothing, function_at, decode, simulate};
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    char *lines = text;
    const char *producer = strsep(&lines, "\n");
    if (!lines)
        return 0;
    const struct view *view;
    struct run *run;
    struct filter everything = {0};
    if (view_find("loops", &view) ||
        run_create(make_source(producer, make_listing(lines)), "input", &everything, &run))
        abort();
    struct report *report = NULL;
    error_destroy(
        view_build(view, &run, 1, &(struct view_options){.disassembler = &disassembler}, &report));
    report_destroy(report);
    run_destroy(run);
    strtab_deinit(&strings);
    strings = (struct strtab){0};
    return 0;
}
