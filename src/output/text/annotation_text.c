#include "output/text/annotation_text.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/table/units.h"
#include "base/text.h"
#include "output/text/fit.h"
#include "output/text/text_report.h"

enum {
    MARK_COLUMN = 30, /* of an instruction's text, where the issue that it causes stands */
    FIGURE_WIDTH = 8, /* with the gap before it */
    EVENT_TITLE_WIDTH = 24,
    LEAST_TEXT_WIDTH = 40,
    TAB_WIDTH = 8,
    DEEPEST_DRAWN = 6,
    /* A listing longer than this is folded, but for the rows around the warm ones. */
    LONG_LISTING = 80,
    LINES_AROUND = 3,
    INSTRUCTIONS_AROUND = 6,
    LEAST_FOLD = 4,
    /* Of the function's samples. */
    WARM_PERCENT = 1,
    HOT_PERCENT = 10,
};

struct page {
    struct annotation *annotation;
    const struct code_profile *code;
    const struct report *report;
    const struct annotation_layout *layout;
    const struct text_style *style;
    struct buffer *out;
    const struct annotated_function *function;
    bool has_totals; /* each event has a second figure, with inlined code */
    bool has_folded;
};

/* Which rows of a listing to show, and the samples of those that are being passed over. */
struct folding {
    VEC(bool) is_shown;
    struct tally *hidden;
    size_t hidden_rows;
};

static void folding_deinit(struct folding *folding) {
    vec_free(&folding->is_shown);
    free(folding->hidden);
}

/* Printable, and with tabs expanded. */
static void append_source(struct buffer *out, const char *text) {
    AUTO_FREE char *copy = xstrdup(text);
    size_t column = 0;
    for (char *rest = copy; rest;) {
        size_t start = out->count;
        text_append_printable(out, strsep(&rest, "\t\f"));
        column += fit_width(buffer_string(out) + start);
        size_t padding = rest ? TAB_WIDTH - column % TAB_WIDTH : 0;
        fit_spaces(out, padding);
        column += padding;
    }
}

static size_t event_width(const struct page *page, size_t column) {
    size_t figures = (size_t)FIGURE_WIDTH << page->has_totals;
    size_t title = fit_width(page->report->events.at[column].name);
    return page->code->width > 1 ? MAX(figures, MIN(title, EVENT_TITLE_WIDTH) + 2) : figures;
}

static void write_right(struct page *page, const char *text, size_t width) {
    AUTO(buffer_deinit) struct buffer clean = {0}, fitted = {0};
    text_append_printable(&clean, text);
    fit_text(&fitted, buffer_string(&clean), width - 1);
    fit_spaces(page->out, width - fit_width(buffer_string(&fitted)));
    buffer_text(page->out, buffer_string(&fitted));
}

/* The width of all the figures. */
static size_t margin_of(const struct page *page) {
    size_t margin = 0;
    for (size_t column = 0; column < page->code->width; column++)
        margin += event_width(page, column);
    return margin;
}

static size_t text_room(const struct page *page) {
    size_t width = page->style->width;
    return MAX(width - MIN(width, margin_of(page) + 2), LEAST_TEXT_WIDTH);
}

/* Ends a line that has reached the margin. `text` is printable. */
static void write_rest(struct page *page, const char *ink, const char *text) {
    struct buffer *out = page->out;
    fit_spaces(out, 2);
    ink_begin(page->style, ink, out);
    fit_start(out, text, text_room(page));
    while (out->count && out->at[out->count - 1] == ' ')
        out->count--;
    ink_end(page->style, ink, out);
    buffer_char(out, '\n');
    buffer_drain(out);
}

PRINTF_LIKE(3, 4)
static void write_caption(struct page *page, const char *ink, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    AUTO(buffer_deinit) struct buffer clean = {0};
    append_source(&clean, text);
    write_rest(page, ink, buffer_string(&clean));
}

static void write_headings(struct page *page, const char *title) {
    size_t width = page->code->width;
    buffer_char(page->out, '\n');
    ink_begin(page->style, INK_BOLD, page->out);
    for (size_t column = 0; width > 1 && column < width; column++)
        write_right(page, page->report->events.at[column].name, event_width(page, column));
    buffer_text(page->out, width > 1 ? "\n" : "");
    for (size_t column = 0; column < width; column++)
        write_right(page, page->has_totals ? "self % total %" : "%", event_width(page, column));
    ink_end(page->style, INK_BOLD, page->out);
    write_caption(page, INK_BOLD, "%s", title);
}

static double heat_of(const struct page *page, const struct tally *tallies) {
    return code_profile_share(page->code, tallies, page->function->function->self);
}

static const char *ink_of(double heat) {
    return heat >= HOT_PERCENT ? INK_RED : heat >= WARM_PERCENT ? INK_YELLOW : NULL;
}

static void write_figure(struct page *page, const struct tally *tallies, size_t column,
                         size_t width) {
    if (!tallies[column].samples) {
        fit_spaces(page->out, width);
        return;
    }
    const struct tally *whole = page->function->function->self;
    const char *ink = ink_of(percent_of(tallies[column].weight, whole[column].weight));
    ink_begin(page->style, ink, page->out);
    buffer_printf(page->out, "%*.2f", (int)width,
                  code_profile_percent(page->code, tallies, column));
    ink_end(page->style, ink, page->out);
}

static void write_figures(struct page *page, const struct tally *self, const struct tally *total) {
    for (size_t column = 0; column < page->code->width; column++) {
        write_figure(page, self, column,
                     event_width(page, column) - (page->has_totals ? FIGURE_WIDTH : 0));
        if (page->has_totals && total)
            write_figure(page, total, column, FIGURE_WIDTH);
        else if (page->has_totals)
            fit_spaces(page->out, FIGURE_WIDTH);
    }
}

static void folding_init(struct folding *folding, const struct page *page, size_t rows,
                         size_t function_rows) {
    const struct annotation_layout *layout = page->layout;
    *folding = (struct folding){.hidden = xcalloc(page->code->width, sizeof(struct tally))};
    bool shows_all = layout->is_full || (!layout->has_threshold && function_rows <= LONG_LISTING);
    while (folding->is_shown.count < rows)
        vec_push(&folding->is_shown, shows_all);
}

/* Shows the rows around `row` if it is warm. The hottest is, however thinly the samples lie. */
static void folding_weigh(struct folding *folding, const struct page *page, size_t row,
                          const struct tally *tallies, double hottest, size_t around) {
    double heat = heat_of(page, tallies);
    bool is_warm =
        page->layout->has_threshold
            ? code_profile_share(page->code, tallies, page->code->totals) >= page->layout->threshold
            : heat >= MIN(WARM_PERCENT, hottest / 2);
    for (size_t i = row - MIN(row, around);
         heat > 0 && is_warm && i <= row + around && i < folding->is_shown.count; i++)
        folding->is_shown.at[i] = true;
}

/* A fold takes a line too, so a few rows are better shown. */
static void folding_settle(struct folding *folding) {
    size_t count = folding->is_shown.count;
    for (size_t row = 0, first = 0; row <= count; row++) {
        if (row < count && !folding->is_shown.at[row])
            continue;
        if (row - first < LEAST_FOLD && row - first < count)
            memset(folding->is_shown.at + first, true, row - first);
        first = row + 1;
    }
}

static void write_fold(struct page *page, struct folding *folding, const char *noun) {
    if (!folding->hidden_rows)
        return;
    write_figures(page, folding->hidden, NULL);
    write_caption(page, INK_FAINT, "    ⋮ %zu %s%s", folding->hidden_rows, noun,
                  plural(folding->hidden_rows));
    memset(folding->hidden, 0, page->code->width * sizeof *folding->hidden);
    folding->hidden_rows = 0;
    page->has_folded = true;
}

/* Whether to write the row. If so, the fold before it has been written. */
static bool folding_pass(struct folding *folding, struct page *page, size_t row,
                         const struct tally *tallies, const char *noun) {
    if (folding->is_shown.at[row]) {
        write_fold(page, folding, noun);
        return true;
    }
    code_profile_sum(page->code, folding->hidden, tallies);
    folding->hidden_rows++;
    return false;
}

struct source_extent {
    size_t rows;
    double hottest;
};

static void write_file(struct page *page, const struct annotated_file *file,
                       struct source_extent extent) {
    struct annotation *annotation = page->annotation;
    AUTO(vec_free) VEC(const struct annotated_line *) lines = {0};
    vec_each (line, &file->lines)
        if (annotation_shows_line(annotation, file->file, line))
            vec_push(&lines, line);
    AUTO(folding_deinit) struct folding folding;
    folding_init(&folding, page, lines.count, extent.rows);
    for (size_t row = 0; row < lines.count; row++)
        folding_weigh(&folding, page, row, lines.at[row]->total, extent.hottest, LINES_AROUND);
    folding_settle(&folding);

    const struct source_text *source = source_files_get(&annotation->files, file->file);
    bool is_sound = source->state == SOURCE_UNCHANGED;
    AUTO(buffer_deinit) struct buffer path = {0}, fitted = {0};
    text_append_printable(&path, source->path ? source->path : source->recorded_path);
    fit_text(&fitted, buffer_string(&path), text_room(page) - strlen(" [unchecked]"));
    AUTO_FREE char *title =
        xasprintf("%s%s%s%s", buffer_string(&fitted), is_sound ? "" : " [",
                  is_sound ? "" : source_state_name(source->state), is_sound ? "" : "]");
    if (file == page->function->source.files.at) {
        write_headings(page, title);
    } else {
        fit_spaces(page->out, margin_of(page));
        write_caption(page, INK_BOLD, "%s", title);
    }
    for (size_t row = 0; row < lines.count; row++) {
        const struct annotated_line *line = lines.at[row];
        if (!folding_pass(&folding, page, row, line->self, "line"))
            continue;
        const char *text = annotation_line_text(annotation, file->file, line->number);
        if (text && row && folding.is_shown.at[row - 1] &&
            lines.at[row - 1]->number + 1 < line->number) {
            fit_spaces(page->out, margin_of(page));
            write_rest(page, INK_FAINT, "    ⋮");
        }
        AUTO(buffer_deinit) struct buffer rest = {0};
        buffer_printf(&rest, "%5u  ", line->number);
        append_source(&rest, text ? text : "");
        write_figures(page, line->self, line->total);
        write_rest(page, ink_of(heat_of(page, line->total)), buffer_string(&rest));
    }
    write_fold(page, &folding, "line");
}

static void write_source(struct page *page) {
    const struct annotated_source *source = &page->function->source;
    struct source_extent extent = {0};
    page->has_totals = false;
    vec_each (file, &source->files) {
        vec_each (line, &file->lines) {
            extent.rows += annotation_shows_line(page->annotation, file->file, line);
            extent.hottest = fmax(extent.hottest, heat_of(page, line->total));
            page->has_totals |= code_profile_compare(page->code, line->self, line->total) != 0;
        }
    }
    vec_each (file, &source->files)
        write_file(page, file, extent);
    if (source->files.count && heat_of(page, source->lineless) > 0) {
        write_figures(page, source->lineless, NULL);
        write_rest(page, INK_FAINT, "code with no line");
    }
}

static const struct loop *loop_at(const struct page *page, size_t index) {
    uint32_t loop = page->function->loops.loop_of.at[index];
    return loop == NO_LOOP ? NULL : &page->function->loops.all.at[loop];
}

/* A bar for each loop around an instruction, padded to `width`. */
static void draw_bars(struct buffer *out, size_t depth, size_t width) {
    for (size_t i = 0; i < width; i++)
        buffer_text(out, i < depth ? "│" : " ");
}

struct gutter {
    int address_width;
    size_t deepest;
};

static void write_loop_caption(struct page *page, struct gutter gutter, const struct loop *loop) {
    AUTO(buffer_deinit) struct buffer lead = {0};
    size_t outer = MIN(loop->depth, gutter.deepest) - 1;
    draw_bars(&lead, outer, outer);
    AUTO_FREE char *place = loop_place(page->code->run->dict, loop);
    AUTO_FREE char *vectors = vector_use_text(&loop->vectors);
    fit_spaces(page->out, margin_of(page));
    AUTO_FREE char *issues =
        diagnosis_issue_names(diagnoses_find(&page->function->diagnoses, loop));
    write_caption(page, INK_BOLD, "%*s %s┌ loop %s%s, %.2f %%%s%s%s%s", gutter.address_width, "",
                  buffer_string(&lead), place, loop->is_guessed ? " [guessed]" : "",
                  code_profile_percent(page->code, loop->total, 0), loop->is_innermost ? ", " : "",
                  loop->is_innermost ? vectors : "", *issues ? ": " : "", issues);
}

static void write_line_caption(struct page *page, struct gutter gutter, size_t depth,
                               const struct location_key *place) {
    AUTO(buffer_deinit) struct buffer bars = {0};
    draw_bars(&bars, depth, gutter.deepest);
    const char *text = annotation_line_text(page->annotation, place->file, place->line);
    fit_spaces(page->out, margin_of(page));
    write_caption(page, INK_FAINT, "%*s %s   ; %s:%u  %s", gutter.address_width, "",
                  buffer_string(&bars),
                  text_base_name(dict_file_path(page->code->run->dict, place->file)), place->line,
                  text ? text + strspn(text, " \t") : "");
}

static const char *jump_mark(const struct hot_function *function, size_t index) {
    const struct instruction *instruction = &function->instructions.at[index];
    if (!instruction_jumps(instruction))
        return instruction->flow == FLOW_INDIRECT_JUMP ? "→" : " ";
    size_t target = instruction_index(&function->instructions, instruction->target);
    return target == function->instructions.count ? "→" : target <= index ? "↑" : "↓";
}

static void write_instruction(struct page *page, struct gutter gutter, size_t depth, size_t index) {
    const struct hot_function *function = page->function->function;
    AUTO(buffer_deinit) struct buffer text = {0}, rest = {0};
    annotation_instruction_text(page->code, function, index, &text);
    buffer_printf(&rest, "%*" PRIx64 " ", gutter.address_width,
                  function->instructions.at[index].addr);
    draw_bars(&rest, depth, gutter.deepest);
    buffer_printf(&rest, "%s%s ", page->function->is_target[index] ? ">" : " ",
                  jump_mark(function, index));
    const char *issue =
        diagnosis_mark(annotation_diagnosis(page->function, index), (uint32_t)index);
    if (issue)
        buffer_printf(&text, "%*s  ◀ %s", (int)(MARK_COLUMN - MIN(text.count, MARK_COLUMN)), "",
                      issue);
    text_append_printable(&rest, buffer_string(&text));
    write_figures(page, function->steps[index].tallies, NULL);
    write_rest(page, ink_of(heat_of(page, function->steps[index].tallies)), buffer_string(&rest));
}

static void fold_assembly(struct folding *folding, const struct page *page) {
    const struct hot_function *function = page->function->function;
    size_t count = function->instructions.count;
    double hottest = 0;
    for (size_t i = 0; i < count; i++)
        hottest = fmax(hottest, heat_of(page, function->steps[i].tallies));
    folding_init(folding, page, count, count);
    for (size_t i = 0; i < count; i++)
        folding_weigh(folding, page, i, function->steps[i].tallies, hottest, INSTRUCTIONS_AROUND);
    vec_each (loop, &page->function->loops.all)
        if (loop->is_innermost && loop->body.count <= LONG_LISTING &&
            !page->layout->has_threshold && heat_of(page, loop->self) >= HOT_PERCENT)
            vec_each (index, &loop->body)
                folding->is_shown.at[*index] = true;
    folding_settle(folding);
}

static void write_assembly(struct page *page) {
    const struct hot_function *function = page->function->function;
    AUTO(folding_deinit) struct folding folding;
    fold_assembly(&folding, page);
    struct gutter gutter = {snprintf(NULL, 0, "%" PRIx64, vec_last(&function->instructions)->addr)};
    vec_each (loop, &page->function->loops.all)
        gutter.deepest = MAX(gutter.deepest, MIN(loop->depth, DEEPEST_DRAWN));

    write_headings(page, "Assembly");
    struct location_key before = {0};
    for (size_t i = 0; i < function->instructions.count; i++) {
        if (!folding_pass(&folding, page, i, function->steps[i].tallies, "instruction")) {
            before.line = 0;
            continue;
        }
        const struct loop *loop = loop_at(page, i);
        size_t depth = loop ? loop->depth : 0;
        if (loop && loop->body.at[0] == i)
            write_loop_caption(page, gutter, loop);
        const struct location_key *place =
            annotation_place(page->annotation, function->steps[i].location);
        if (page->annotation->options.with_source && place->line &&
            (place->line != before.line || place->file != before.file))
            write_line_caption(page, gutter, depth, place);
        before = *place;
        write_instruction(page, gutter, depth, i);
    }
    write_fold(page, &folding, "instruction");
}

static void write_addresses(struct page *page) {
    const struct hot_function *function = page->function->function;
    uint64_t start = page->code->run->dict->symbols.at[function->symbol].key.start;
    double hottest = 0;
    vec_each (spot, &function->spots)
        hottest = fmax(hottest, heat_of(page, spot->tallies));
    AUTO(folding_deinit) struct folding folding;
    folding_init(&folding, page, function->spots.count, function->spots.count);
    for (size_t i = 0; i < function->spots.count; i++)
        folding_weigh(&folding, page, i, function->spots.at[i].tallies, hottest, 0);
    write_headings(page, "Sampled addresses");
    for (size_t i = 0; i < function->spots.count; i++) {
        const struct code_spot *spot = &function->spots.at[i];
        if (!folding_pass(&folding, page, i, spot->tallies, "other"))
            continue;
        write_figures(page, spot->tallies, NULL);
        if (start)
            write_caption(page, NULL, "%" PRIx64 "  +0x%" PRIx64, spot->addr, spot->addr - start);
        else
            write_caption(page, NULL, "%" PRIx64, spot->addr);
    }
    write_fold(page, &folding, "other");
}

static void write_title(struct page *page) {
    const struct dict *dict = page->code->run->dict;
    const struct hot_function *function = page->function->function;
    AUTO(buffer_deinit) struct buffer name = {0}, facts = {0}, clean = {0};
    text_append_printable(&name, dict_symbol_name(dict, function->symbol));
    buffer_printf(&facts,
                  "in %s: ", dict_image_name(dict, dict_symbol_image(dict, function->symbol)));
    for (size_t column = 0; column < page->code->width; column++)
        buffer_printf(&facts, "%s%.2f %% of %s (%" PRIu64 " sample%s)", column ? ", " : "",
                      code_profile_percent(page->code, function->self, column),
                      page->report->events.at[column].name, function->self[column].samples,
                      plural(function->self[column].samples));
    text_append_printable(&clean, buffer_string(&facts));
    buffer_char(page->out, '\n');
    ink_begin(page->style, INK_BOLD, page->out);
    fit_symbol(page->out, buffer_string(&name), page->style->width);
    ink_end(page->style, INK_BOLD, page->out);
    buffer_char(page->out, '\n');
    fit_paragraph(page->out, buffer_string(&clean), 0, 0, page->style->width);
    buffer_char(page->out, '\n');
}

void annotation_text(struct annotation *annotation, const struct report *report,
                     const struct annotation_layout *layout, const struct text_style *style,
                     struct buffer *out) {
    struct page page = {annotation, &annotation->code, report, layout, style, out};
    text_report(&(struct report){.heading = report->heading, .warnings = report->warnings}, style,
                out);
    vec_each (function, &annotation->functions) {
        page.function = function;
        write_title(&page);
        write_source(&page);
        page.has_totals = false;
        if (function->function->instructions.count)
            write_assembly(&page);
        else if (annotation->options.with_assembly && !function->source.files.count)
            write_addresses(&page);
    }
    if (report->notes.count || page.has_folded)
        buffer_char(out, '\n');
    if (page.has_folded)
        buffer_text(out, "Cold stretches are folded (--full shows all).\n");
    text_report(&(struct report){.notes = report->notes}, style, out);
}
