#include "analysis/parallel/phase_place.h"

#include "analysis/table/units.h"
#include "base/buffer.h"

enum {
    PRAGMA_LINES = 8, /* by which the call and the start of the body may differ */
    NAMED_MEMBERS = 4,
};

/* A function's first line, if its code was kept. */
static struct location_key first_line(const struct dict *dict, symbol_id symbol) {
    const struct code *code = map_get(&dict->codes, symbol);
    struct location_key place =
        dict->locations.at[code && code->lines.count ? code->lines.at[0].location : 0].key;
    while (place.outer)
        place = dict->locations.at[place.outer].key;
    return place;
}

/* GCC names a body after the function that holds it. To be freed; NULL for any other name. */
static char *name_in_body(const struct dict *dict, symbol_id body) {
    const char *name = dict_symbol_name(dict, body), *suffix = strstr(name, "._omp_fn.");
    return suffix
               ? xstrndup(name, MIN((size_t)(suffix - name), dict_symbol_stem_length(dict, body)))
               : NULL;
}

/* A function that ends by opening a region may jump to the runtime. The stack then has only its
 * caller, whose line is far from the body's. */
struct phase_place phase_place_find(const struct dict *dict, const struct phase *phase) {
    const struct frame *frame = dict_stack_frame(dict, phase->site);
    struct location_key call = dict->locations.at[frame->location].key;
    struct location_key body = first_line(dict, phase->body);
    symbol_id caller = frame->location ? call.symbol : frame->symbol;
    char *name = name_in_body(dict, phase->body);
    bool is_near = body.file == call.file && body.line <= call.line + PRAGMA_LINES &&
                   call.line <= body.line + PRAGMA_LINES;
    bool is_opener = phase->site && (!body.line || !call.line || is_near);

    if (!name && is_opener)
        name = xstrndup(dict_symbol_name(dict, caller), dict_symbol_stem_length(dict, caller));
    struct location_key place =
        body.line || (phase->is_region && !phase->has_call_line) ? body : call;
    return (struct phase_place){name, dict_symbol_image(dict, phase->body ? phase->body : caller),
                                place.file, place.line};
}

void phase_place_deinit(struct phase_place *place) {
    free(place->function);
}

char *phase_describe(const struct dict *dict, const struct phase *phase) {
    if (!phase->is_region && !phase->site)
        return xstrdup("the work outside the other phases");
    AUTO(phase_place_deinit) struct phase_place place = phase_place_find(dict, phase);
    AUTO(buffer_deinit) struct buffer text = {0};
    if (phase->is_region)
        buffer_text(&text, "the region");
    else
        buffer_printf(&text, "the work before %s", *phase->call ? phase->call : "an MPI call");
    if (place.function)
        buffer_printf(&text, " in %s", place.function);
    if (place.line)
        buffer_printf(&text, " at %s:%u", basename(dict_file_path(dict, place.file)), place.line);
    return xstrdup(buffer_string(&text));
}

char *phase_describe_slow(const struct dict *dict, const struct phase *phase) {
    if (!phase->slow.count)
        return phase->takes_turns ? xasprintf("%s in turn", phase->is_region ? "threads" : "ranks")
                                  : NULL;
    size_t count = phase->slow.count;
    int32_t rank = dict_thread_process(dict, phase->slow.at[0])->rank;
    AUTO(buffer_deinit) struct buffer text = {0};
    if (phase->is_region && rank != NO_RANK)
        buffer_printf(&text, "rank %d ", rank);
    if (phase->is_region || rank != NO_RANK)
        buffer_printf(&text, "%s%s", phase->is_region ? "thread" : "rank", plural(count));
    else
        buffer_text(&text, count > 1 ? "processes" : "process");
    for (size_t i = 0; i < MIN(count, NAMED_MEMBERS); i++) {
        const struct process *process = dict_thread_process(dict, phase->slow.at[i]);
        int32_t number = process->rank != NO_RANK ? process->rank : process->pid;
        buffer_printf(&text, "%s %d", i ? "," : "",
                      phase->is_region ? dict->threads.at[phase->slow.at[i]].tid : number);
    }
    if (count > NAMED_MEMBERS)
        buffer_printf(&text, " and %zu more", count - NAMED_MEMBERS);
    return xstrdup(buffer_string(&text));
}
