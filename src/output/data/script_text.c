#include "output/data/script_text.h"

#include <inttypes.h>

#include "analysis/query/scan.h"
#include "analysis/stacks/inlines.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/origins.h"

struct script {
    const struct dict *dict;
    struct script_text_options options;
    bool has_times;
    owned_text_list of_frame; /* each one's lines, made once */
    inline_chain chain;
};

static void script_deinit(struct script *script) {
    text_list_free(&script->of_frame);
    vec_free(&script->chain);
}

static const char *path_of(const struct dict *dict, image_id id) {
    const struct image *image = &dict->images.at[id];
    if (image->kind == IMAGE_KERNEL)
        return "[kernel.kallsyms]";
    return image->path && image->kind != IMAGE_MODULE ? dict_text(dict, image->path)
                                                      : dict_image_name(dict, id);
}

/* Readers cut the offset off a name, so one that ends like libz.so.1+0x5d80 needs its own too. */
static char *frame_lines(struct script *script, const struct frame *frame) {
    const struct dict *dict = script->dict;
    const struct symbol *function = &dict->symbols.at[frame->symbol];
    uint64_t addr = frame->key.addr, start = function->key.start;
    bool is_marked = script->options.mark_guessed && frame->key.flags & FRAME_GUESSED;
    struct buffer text = {0};
    inlines_expand(dict, frame, !script->options.no_inlines, &script->chain);
    vec_each (part, &script->chain) {
        bool is_inlined = part != vec_last(&script->chain);
        bool is_unknown = !is_inlined && function->kind == SYMBOL_UNKNOWN;
        buffer_printf(&text, "\t%16" PRIx64 " ", addr);
        text_append_printable(&text,
                              is_unknown ? "[unknown]" : dict_symbol_name(dict, part->symbol));
        buffer_text(&text, is_marked ? " [guessed]" : "");
        if (!is_unknown)
            buffer_printf(&text, "+0x%" PRIx64, start && start <= addr ? addr - start : 0);
        buffer_text(&text, " (");
        text_append_printable(&text, is_inlined ? "inlined" : path_of(dict, function->key.image));
        buffer_text(&text, ")\n");
    }
    return buffer_string(&text);
}

static void write_head(const struct script *script, const struct record *sample, uint64_t period,
                       struct buffer *out) {
    const struct dict *dict = script->dict;
    int32_t tid = dict->threads.at[sample->thread].tid;
    if (sample->comm)
        text_append_printable(out, dict_text(dict, sample->comm));
    else
        buffer_printf(out, ":%d", tid);
    buffer_printf(out, " %5d/%-5d ", dict_thread_process(dict, sample->thread)->pid, tid);
    if (sample->cpu != NO_CPU)
        buffer_printf(out, "[%03u] ", sample->cpu);
    if (script->has_times)
        buffer_printf(out, "%5" PRIu64 ".%09" PRIu64 ": ", sample->time_ns / NS_PER_S,
                      sample->time_ns % NS_PER_S);
    buffer_printf(out, "%10" PRIu64 " ", period);
    text_append_printable(out, dict_event_name(dict, sample->event));
    buffer_text(out, ": \n");
}

static void write_frames(struct script *script, stack_id stack, struct buffer *out) {
    for (; stack > STACK_TRUNCATED; stack = dict_stack_parent(script->dict, stack)) {
        char **lines = &script->of_frame.at[script->dict->stacks.at[stack].key.frame];
        if (!*lines)
            *lines = frame_lines(script, dict_stack_frame(script->dict, stack));
        buffer_text(out, *lines);
    }
    buffer_char(out, '\n');
}

struct error *script_text(struct run *run, struct script_text_options options, struct buffer *out) {
    AUTO(script_deinit)
    struct script script = {run->dict, options, !origins_any_has(run->dict, ORIGIN_UNTIMED)};
    vec_extend(&script.of_frame, run->dict->frames.count);
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), 0);
    scan_each (sample, &scan) {
        if (!(run->stack_match[sample->stack] & MATCH_ANYWHERE))
            continue;
        /* The text has no count, so a record that stands for several samples is repeated. */
        uint64_t weight = sample->weight;
        for (uint32_t left = MAX(sample->count, 1); left; left--) {
            write_head(&script, sample, weight / left, out);
            write_frames(&script, sample->stack, out);
            weight -= weight / left;
            buffer_drain(out);
        }
    }
    return scan_end(&scan);
}
