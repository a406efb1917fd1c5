#include "support/printed.h"

#include "base/text.h"
#include "output/text/text_cell.h"
#include "support/check.h"

struct report *printed_view(const char *name, struct run *const *runs, size_t run_count,
                            struct view_options options) {
    const struct view *view;
    struct report *report;
    assert_ok(view_find(name, &view));
    assert_ok(view_build(view, runs, run_count, &options, &report));
    return report;
}

void assert_table(const struct report *report, const char *table_key, const char *columns,
                  const char *expected) {
    const struct table *table = report_find_table(report, table_key);
    assert_non_null(table);
    AUTO(text_list_free) owned_text_list names = {0};
    AUTO(buffer_deinit) struct buffer text = {0};
    AUTO(buffer_deinit) struct buffer scratch = {0};
    text_split(columns, ",", &names);
    for (size_t row = 0; row < table_row_count(table); row++) {
        vec_each (name, &names) {
            AUTO_FREE char *key = xstrdup(*name);
            char *member = key;
            strsep(&member, ":");
            int column = table_find_column(table, key, member);
            assert_true(column >= 0);
            buffer_text(&text, text_cell(table, row, (size_t)column, &scratch));
            buffer_char(&text, name == vec_last(&names) ? '\n' : ' ');
        }
    }
    assert_string_equal(buffer_string(&text), expected);
}

bool printed_says(const text_list *lines, const char *fragment) {
    vec_each (line, lines)
        if (strstr(*line, fragment))
            return true;
    return false;
}
