#include <inttypes.h>
#include <math.h>

#include "analysis/table/ranking.h"
#include "base/text.h"
#include "oprofile/opreport.h"
#include "oprofile/oprofile_format.h"

enum {
    NUMBER_WIDTH = 9,
    RUNNING_SAMPLES_WIDTH = 14,
    RUNNING_PERCENT_WIDTH = 11,
    DIFFERENCE_WIDTH = 10,
    PLACE_WIDTH = 28,
    NAME_WIDTH = 25,
    RULE_WIDTH = 79,
};

struct listing {
    const struct op_profile *profile;
    const struct opreport_layout *layout;
    struct buffer *out;
    const uint32_t *columns, *old_columns; /* the latter is NULL unless runs are compared */
    size_t column_count;
    u32_list rows;
    bool shows_images, shows_applications, has_wide_addresses;
    size_t padding; /* that the last field left for the next */
    struct tally *running, *running_within;
};

/* One line: a symbol, one of its addresses, or a call. The arrays go by shown column. */
struct line {
    enum op_kind kind;
    uint32_t index;
    const struct op_row *row; /* NULL for an address */
    const char *place, *suffix;
    uint64_t vma;
    const uint64_t *wholes; /* what percentages are of; NULL for everything */
    struct tally *running;
    bool is_indented;
};

/* A value wider than its field is not cut, and the last field is not padded. */
PRINTF_LIKE(3, 4)
static void field(struct listing *listing, size_t width, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_printf(listing->out, "%*s", (int)listing->padding, "");
    text_append_printable(listing->out, text);
    listing->padding = width > strlen(text) ? width - strlen(text) : 1;
}

static void end_line(struct listing *listing) {
    listing->padding = 0;
    buffer_char(listing->out, '\n');
    buffer_drain(listing->out);
}

static double share(const struct listing *listing, enum op_kind kind, uint32_t index,
                    uint32_t column) {
    return percent_of(op_tally(listing->profile, kind, index, column).weight,
                      listing->profile->columns.at[column].total.weight);
}

/* Infinite for a symbol that only one of the runs has. */
static double difference(const struct listing *listing, uint32_t row, size_t shown) {
    double before = share(listing, OP_ROW, row, listing->old_columns[shown]);
    double after = share(listing, OP_ROW, row, listing->columns[shown]);
    if (before == 0 || after == 0)
        return before == after ? 0 : after == 0 ? -INFINITY : INFINITY;
    return 100 * (after - before) / before;
}

/* A symbol that has gone shows its old count. */
static struct tally shown_tally(const struct listing *listing, enum op_kind kind, uint32_t index,
                                size_t shown) {
    struct tally tally = op_tally(listing->profile, kind, index, listing->columns[shown]);
    return tally.samples || !listing->old_columns
               ? tally
               : op_tally(listing->profile, kind, index, listing->old_columns[shown]);
}

static void print_counts(struct listing *listing, const struct line *line, size_t shown) {
    struct tally tally = shown_tally(listing, line->kind, line->index, shown);
    uint64_t whole = line->wholes && !listing->layout->global_percent
                         ? line->wholes[shown]
                         : listing->profile->columns.at[listing->columns[shown]].total.weight;
    double change = listing->old_columns ? difference(listing, line->index, shown) : 0;
    struct tally *running = &line->running[shown];
    tally_add(running, change == -INFINITY ? (struct tally){0} : tally);
    field(listing, NUMBER_WIDTH, "%" PRIu64, tally.samples);
    if (listing->layout->accumulated)
        field(listing, RUNNING_SAMPLES_WIDTH, "%" PRIu64, running->samples);
    field(listing, NUMBER_WIDTH, "%s",
          change == -INFINITY ? "---"
                              : oprofile_percent(percent_of(tally.weight, whole), false).text);
    if (listing->layout->accumulated)
        field(listing, RUNNING_PERCENT_WIDTH, "%s",
              oprofile_percent(percent_of(running->weight, whole), false).text);
    if (listing->old_columns)
        field(listing, DIFFERENCE_WIDTH, "%s",
              !isinf(change) ? oprofile_percent(change, true).text
              : change > 0   ? "+++"
                             : "---");
}

static void print_line(struct listing *listing, const struct line *line) {
    listing->padding = line->is_indented ? 2 : 0;
    if (listing->layout->addresses)
        field(listing, NUMBER_WIDTH, "%0*" PRIx64, listing->has_wide_addresses ? 16 : 8, line->vma);
    for (size_t shown = 0; shown < listing->column_count; shown++)
        print_counts(listing, line, shown);
    if (listing->layout->places)
        field(listing, PLACE_WIDTH, "%s", line->place ? line->place : "(no location information)");
    if (line->row && listing->shows_images)
        field(listing, NAME_WIDTH, "%s", line->row->image);
    if (line->row && listing->shows_applications)
        field(listing, NAME_WIDTH, "%s", line->row->application);
    if (line->row)
        field(listing, 0, "%s%s", line->row->name, line->suffix ? line->suffix : "");
    end_line(listing);
}

static void print_titles(struct listing *listing) {
    const struct opreport_layout *layout = listing->layout;
    if (layout->addresses)
        field(listing, NUMBER_WIDTH, "vma");
    for (size_t shown = 0; shown < listing->column_count; shown++) {
        field(listing, NUMBER_WIDTH, "samples");
        if (layout->accumulated)
            field(listing, RUNNING_SAMPLES_WIDTH, "cum. samples");
        field(listing, NUMBER_WIDTH, "%%");
        if (layout->accumulated)
            field(listing, RUNNING_PERCENT_WIDTH, "cum. %%");
        if (listing->old_columns)
            field(listing, DIFFERENCE_WIDTH, "diff %%");
    }
    if (layout->places)
        field(listing, PLACE_WIDTH, "linenr info");
    if (listing->shows_images)
        field(listing, NAME_WIDTH, "image name");
    if (listing->shows_applications)
        field(listing, NAME_WIDTH, "app name");
    field(listing, 0, "symbol name");
    end_line(listing);
}

static int compare_by(const struct listing *listing, enum op_sort_key key, uint32_t left,
                      uint32_t right) {
    const struct op_row *a = &listing->profile->rows.at[left],
                        *b = &listing->profile->rows.at[right];
    switch (key) {
    case OP_SORT_SAMPLE:
        return COMPARE(shown_tally(listing, OP_ROW, right, 0).weight,
                       shown_tally(listing, OP_ROW, left, 0).weight);
    case OP_SORT_IMAGE:
        return strcmp(a->image, b->image);
    case OP_SORT_APPLICATION:
        return strcmp(a->application, b->application);
    case OP_SORT_SYMBOL:
        return strcmp(a->name, b->name);
    case OP_SORT_DEBUG:
        return strverscmp(a->place ? a->place : "", b->place ? b->place : "");
    default:
        return COMPARE(a->vma, b->vma);
    }
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct listing *listing = context;
    const u32_list *first = &listing->layout->sort;
    int order = 0;
    for (size_t i = 0; !order && i < first->count + OP_SORT_KEY_COUNT; i++)
        order = compare_by(listing, i < first->count ? first->at[i] : i - first->count,
                           *(const uint32_t *)left, *(const uint32_t *)right);
    return listing->layout->reverse ? -order : order;
}

static bool reaches_threshold(const struct listing *listing, enum op_kind kind, uint32_t index) {
    if (listing->old_columns)
        return fabs(difference(listing, index, 0)) >= listing->layout->threshold;
    for (size_t shown = 0; shown < listing->column_count; shown++)
        if (share(listing, kind, index, listing->columns[shown]) >= listing->layout->threshold)
            return true;
    return false;
}

static void choose_rows(struct listing *listing) {
    const struct op_profile *profile = listing->profile;
    vec_each (row, &profile->rows) {
        listing->shows_applications |= row->key.application != profile->rows.at[0].key.application;
        if (!reaches_threshold(listing, OP_ROW, map_index(&profile->rows, row)))
            continue;
        vec_push(&listing->rows, map_index(&profile->rows, row));
        listing->shows_images |= row->key.image != row->key.application;
        listing->has_wide_addresses |= row->vma > UINT32_MAX;
    }
    if (listing->rows.count)
        qsort_r(listing->rows.at, listing->rows.count, sizeof(uint32_t), compare_rows, listing);
}

static struct line line_of_row(const struct listing *listing, uint32_t index) {
    const struct op_row *row = &listing->profile->rows.at[index];
    return (struct line){OP_ROW,     index,           row,
                         row->place, .vma = row->vma, .running = listing->running};
}

static void add_weights(const struct listing *listing, enum op_kind kind, uint32_t index,
                        uint64_t *wholes) {
    for (size_t shown = 0; shown < listing->column_count; shown++)
        wholes[shown] += shown_tally(listing, kind, index, shown).weight;
}

/* What stands above or below a symbol. An id of SELF is the symbol's own samples. */
#define SELF UINT32_MAX

static void print_parts(struct listing *listing, uint32_t row, enum op_kind kind, ranking *parts) {
    const struct op_profile *profile = listing->profile;
    AUTO_FREE uint64_t *wholes = xcalloc(listing->column_count, sizeof *wholes);
    memset(listing->running_within, 0, listing->column_count * sizeof(struct tally));
    vec_each (part, parts)
        add_weights(listing, part->id == SELF ? OP_ROW : kind, part->id == SELF ? row : part->id,
                    wholes);
    ranking_sort(parts);
    vec_each (part, parts) {
        struct line line = line_of_row(listing, row);
        if (part->id == SELF) {
            line.suffix = " [self]";
        } else if (kind == OP_ADDRESS) {
            const struct op_part *address = &profile->addresses.at[part->id];
            line = (struct line){kind, part->id, .place = address->place, .vma = address->key.vma};
        } else if (reaches_threshold(listing, kind, part->id)) {
            const struct op_part *call = &profile->calls.at[part->id];
            line = line_of_row(listing, call->key.row == row ? call->key.callee : call->key.row);
            line.kind = kind;
            line.index = part->id;
        } else {
            continue;
        }
        line.wholes = wholes;
        line.running = listing->running_within;
        line.is_indented = true;
        print_line(listing, &line);
    }
}

static void print_rule(struct listing *listing) {
    memset(buffer_claim(listing->out, RULE_WIDTH), '-', RULE_WIDTH);
    end_line(listing);
}

/* Callers ascend and callees descend, so that the heaviest of both stand next to the symbol. */
static void gather_parts(const struct listing *listing, ranking *above, ranking *below) {
    const struct op_profile *profile = listing->profile;
    vec_each (address, &profile->addresses)
        vec_push(
            &below[address->key.row],
            (struct ranked){-(double)address->key.vma, map_index(&profile->addresses, address)});
    vec_each (call, &profile->calls) {
        uint32_t index = map_index(&profile->calls, call);
        double weight = (double)shown_tally(listing, OP_CALL, index, 0).weight;
        vec_push(&above[call->key.callee], (struct ranked){-weight, index});
        vec_push(&below[call->key.row], (struct ranked){weight, index});
    }
    for (uint32_t row = 0; listing->layout->calls && row < profile->rows.count; row++)
        vec_push(&below[row],
                 (struct ranked){(double)shown_tally(listing, OP_ROW, row, 0).weight, SELF});
}

void opreport_symbols(const struct op_profile *profile, const struct opreport_layout *layout,
                      struct buffer *out) {
    size_t count = profile->order.count / profile->run_count;
    AUTO_FREE struct tally *running = xcalloc(2 * count, sizeof *running);
    AUTO_FREE ranking *above = xcalloc(profile->rows.count, sizeof *above);
    AUTO_FREE ranking *below = xcalloc(profile->rows.count, sizeof *below);
    struct listing listing = {profile,
                              layout,
                              out,
                              .columns = profile->order.at + profile->order.count - count,
                              .old_columns = profile->run_count > 1 ? profile->order.at : NULL,
                              .column_count = count,
                              .running = running,
                              .running_within = running + count};
    choose_rows(&listing);
    gather_parts(&listing, above, below);
    if (!layout->no_header)
        print_titles(&listing);
    if (layout->calls)
        print_rule(&listing);
    vec_each (row, &listing.rows) {
        struct line line = line_of_row(&listing, *row);
        print_parts(&listing, *row, OP_CALL, &above[*row]);
        print_line(&listing, &line);
        print_parts(&listing, *row, layout->calls ? OP_CALL : OP_ADDRESS, &below[*row]);
        if (layout->calls)
            print_rule(&listing);
    }
    for (size_t row = 0; row < profile->rows.count; row++) {
        vec_free(&above[row]);
        vec_free(&below[row]);
    }
    vec_free(&listing.rows);
}
