#include "output/text/text_cell.h"

#include <inttypes.h>

#include "analysis/table/units.h"
#include "base/text.h"

enum {
    BRANCH_WIDTH = 2,
    COUNT_WIDTH = 5,
};

static void draw_histogram(const uint64_t *counts, size_t count, struct buffer *out) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t tallest = COUNT_OF(bars) - 1;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, counts[i]);
    for (size_t i = 0; i < count; i++)
        buffer_text(out, counts[i]
                             ? bars[(size_t)((double)counts[i] / (double)most * (double)tallest)]
                             : " ");
}

const char *text_cell(const struct table *table, size_t row, size_t column,
                      struct buffer *scratch) {
    const struct cell *cell = table_cell(table, row, column);
    scratch->count = 0;
    if (table->columns.at[column].flags & COLUMN_QUIET && (cell->is_null || !cell->integer))
        return "";
    if (cell->is_null)
        return "-";
    switch (table->columns.at[column].type) {
    case COLUMN_TEXT:
    case COLUMN_SYMBOL:
        text_append_printable(scratch, cell->text);
        break;
    case COLUMN_INT:
        buffer_printf(scratch, "%" PRId64, cell->integer);
        break;
    case COLUMN_ADDRESS:
        buffer_printf(scratch, "0x%" PRIx64, (uint64_t)cell->integer);
        break;
    case COLUMN_NANOSECONDS:
        buffer_text(scratch, units_ns((double)cell->integer).text);
        break;
    case COLUMN_BYTES:
        buffer_text(scratch, units_bytes((double)cell->integer).text);
        break;
    case COLUMN_BOOL:
        return cell->integer ? "yes" : "no";
    case COLUMN_REAL:
    case COLUMN_PERCENT:
        buffer_printf(scratch, "%.2f", cell->real);
        break;
    case COLUMN_SECONDS:
        buffer_printf(scratch, "%.3f", cell->real);
        break;
    case COLUMN_HISTOGRAM:
        if (cell->list.count)
            draw_histogram(table->counts.at + cell->list.first, cell->list.count, scratch);
        break;
    }
    return buffer_string(scratch);
}

/* By row: whether a later row has the same parent. */
static bool *find_later_siblings(const uint32_t *depths, size_t row_count) {
    bool *has_later = xcalloc(row_count, sizeof *has_later);
    AUTO(vec_free) VEC(bool) seen = {0};
    for (size_t row = row_count; row--;) {
        vec_extend(&seen, depths[row] + 1);
        seen.count = depths[row] + 1;
        has_later[row] = *vec_last(&seen);
        *vec_last(&seen) = true;
    }
    return has_later;
}

/* `open` says of each fork above a row whether more branches follow. */
static char *draw_branch(const bool *open, size_t forks, bool starts_branch, size_t width) {
    AUTO(buffer_deinit) struct buffer out = {0};
    size_t step = MAX((width - MIN(width, COUNT_WIDTH)) / BRANCH_WIDTH / 2, 1);
    size_t hidden = forks > 2 * step ? (forks - step - 1) / step * step : 0;
    if (hidden)
        buffer_printf(&out, "+%-*zu", COUNT_WIDTH - 1, hidden);
    for (size_t i = hidden; i < forks; i++) {
        if (starts_branch && i + 1 == forks)
            buffer_text(&out, open[i] ? "├ " : "└ ");
        else
            buffer_text(&out, open[i] ? "│ " : "  ");
    }
    return xstrdup(buffer_string(&out));
}

void text_branches(const struct table *table, size_t row_count, size_t width,
                   owned_text_list *ret) {
    const uint32_t *depths = table->depths.at;
    AUTO_FREE bool *has_later = find_later_siblings(depths, row_count);
    AUTO_FREE bool *open = xcalloc(row_count, sizeof *open);
    AUTO(vec_free) u32_list forks_above = {0}; /* by depth, along the current path */
    for (size_t row = 0; row < row_count; row++) {
        uint32_t depth = depths[row];
        vec_extend(&forks_above, depth + 2);
        bool is_first = !row || depths[row - 1] < depth;
        bool starts_branch = has_later[row] || !is_first;
        uint32_t forks = forks_above.at[depth];
        if (starts_branch)
            open[forks++] = has_later[row];
        forks_above.at[depth + 1] = forks;
        vec_push(ret, draw_branch(open, forks, starts_branch, width));
    }
}
