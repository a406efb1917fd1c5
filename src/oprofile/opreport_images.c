#include <inttypes.h>

#include "analysis/table/ranking.h"
#include "base/text.h"
#include "oprofile/opreport.h"
#include "oprofile/oprofile_format.h"

enum {
    TITLE_WIDTH = 17,
};

static uint64_t mean_period(const struct op_column *column) {
    return column->total.weight / MAX(column->total.samples, 1);
}

void opreport_header(const struct op_profile *profile, struct buffer *out) {
    static const char *const groups[] = {[OP_BY_CPU] = "Samples on CPU",
                                         [OP_BY_THREAD] = "Processes with a thread ID of",
                                         [OP_BY_PROCESS] = "Processes with a thread group ID of"};
    const struct op_column *last = &profile->columns.at[*vec_last(&profile->order)];
    oprofile_cpu_line(last->dict, out);
    for (event_id event = 0; event < last->dict->events.count; event++)
        vec_each (column, &profile->columns)
            if (column->key.run == last->key.run && column->key.event == event) {
                oprofile_event_line(last->dict, event, mean_period(column), out);
                break;
            }
    const struct op_column *before = NULL;
    vec_each (index, &profile->order) {
        const struct op_column *column = &profile->columns.at[*index];
        if (profile->split && (!before || before->key.group != column->key.group))
            buffer_printf(out, "%s %d\n", groups[profile->split], column->key.group);
        before = column;
    }
}

/* An application as a whole has image 0. */
struct image_sum {
    struct {
        uint32_t application, image;
    } key;
    struct tally *tallies; /* by column */
};

struct summary {
    const struct op_profile *profile;
    const struct opreport_layout *layout;
    MAP(struct image_sum) sums;
    struct buffer *out;
};

static void add_to(struct summary *summary, uint32_t application, uint32_t image,
                   const struct op_cell *cell) {
    struct image_sum *sum = map_put(&summary->sums, application, image);
    if (!sum->tallies)
        sum->tallies = xcalloc(summary->profile->columns.count, sizeof *sum->tallies);
    tally_add(&sum->tallies[cell->key.column], cell->tally);
}

static char *title_of(const struct op_profile *profile, const struct op_column *column) {
    static const char *const groups[] = {NULL, "cpu", "tid", "tgid"};
    const struct event *event = &column->dict->events.at[column->key.event];
    if (profile->split)
        return xasprintf("%s:%d", groups[profile->split], column->key.group);
    return xasprintf("%s:%" PRIu64, dict_text(column->dict, event->key),
                     event->period ? event->period : mean_period(column));
}

static void print_titles(const struct summary *summary, const char *indent) {
    const struct op_profile *profile = summary->profile;
    if (summary->layout->no_header)
        return;
    buffer_text(summary->out, indent);
    vec_each (index, &profile->order) {
        AUTO_FREE char *title = title_of(profile, &profile->columns.at[*index]);
        AUTO_FREE char *fitted = strlen(title) > TITLE_WIDTH
                                     ? xasprintf("%.*s...|", TITLE_WIDTH - 3, title)
                                     : xasprintf("%*s|", TITLE_WIDTH, title);
        text_append_printable(summary->out, fitted);
    }
    static const char *const lines[] = {"  samples|      %|", "------------------"};
    for (size_t line = 0; line < COUNT_OF(lines); line++) {
        buffer_printf(summary->out, "\n%s", indent);
        for (size_t i = 0; i < profile->order.count; i++)
            buffer_text(summary->out, lines[line]);
    }
    buffer_char(summary->out, '\n');
}

/* Percentages are of `whole`, or of everything if it is NULL. */
static void print_sum(const struct summary *summary, const struct image_sum *sum,
                      const struct image_sum *whole) {
    const struct op_profile *profile = summary->profile;
    buffer_text(summary->out, sum->key.image ? "\t" : "");
    vec_each (column, &profile->order) {
        struct tally total = whole ? whole->tallies[*column] : profile->columns.at[*column].total;
        double percent = percent_of(sum->tallies[*column].weight, total.weight);
        buffer_printf(summary->out, "%9" PRIu64 " %s ", sum->tallies[*column].samples,
                      oprofile_percent(percent, false).text);
    }
    uint32_t name = sum->key.image ? sum->key.image : sum->key.application;
    text_append_printable(summary->out, strtab_text(&profile->strings, name));
    buffer_char(summary->out, '\n');
}

/* The applications, or the images of one. */
static void rank_sums(const struct summary *summary, const struct image_sum *of, ranking *ret) {
    vec_each (sum, &summary->sums) {
        double weight = (double)sum->tallies[summary->profile->order.at[0]].weight;
        if (of ? sum->key.image && sum->key.application == of->key.application : !sum->key.image)
            vec_push(ret, (struct ranked){summary->layout->reverse ? -weight : weight,
                                          map_index(&summary->sums, sum)});
    }
    ranking_sort(ret);
}

static void print_application(const struct summary *summary, const struct image_sum *application) {
    AUTO(vec_free) ranking images = {0};
    rank_sums(summary, application, &images);
    print_sum(summary, application, NULL);
    if (images.count == 1 &&
        summary->sums.at[images.at[0].id].key.image == application->key.application)
        return;
    print_titles(summary, "\t");
    vec_each (image, &images)
        print_sum(summary, &summary->sums.at[image->id],
                  summary->layout->global_percent ? NULL : application);
}

void opreport_images(const struct op_profile *profile, const struct opreport_layout *layout,
                     struct buffer *out) {
    struct summary summary = {profile, layout, .out = out};
    vec_each (cell, &profile->cells) {
        const struct op_row *row = &profile->rows.at[cell->key.index];
        add_to(&summary, row->key.application, 0, cell);
        add_to(&summary, row->key.application, row->key.image, cell);
    }
    AUTO(vec_free) ranking applications = {0};
    rank_sums(&summary, NULL, &applications);
    print_titles(&summary, "");
    uint32_t first = profile->order.at[0];
    vec_each (ranked, &applications) {
        const struct image_sum *application = &summary.sums.at[ranked->id];
        if (percent_of(application->tallies[first].weight,
                       profile->columns.at[first].total.weight) >= layout->threshold)
            print_application(&summary, application);
    }
    vec_each (sum, &summary.sums)
        free(sum->tallies);
    map_free(&summary.sums);
}
