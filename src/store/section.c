#include "store/section.h"

/* A shorter column does not repay a code table of its own. */
enum {
    OWN_BLOCK_SIZE = 200,
};

void section_writer_deinit(struct section_writer *section) {
    for (size_t i = 0; i < SECTION_COLUMNS; i++)
        buffer_deinit(&section->columns[i]);
}

size_t section_size(const struct section_writer *section, size_t column_count) {
    size_t size = 0;
    for (size_t i = 0; i < column_count; i++)
        size += section->columns[i].count;
    return size;
}

void section_write(struct section_writer *section, enum table_kind table, size_t column_count,
                   struct chunk_writer *out) {
    if (!section->rows)
        return;
    buffer_varint(&out->contents, table);
    buffer_varint(&out->contents, section->rows);
    buffer_varint(&out->contents, column_count);
    for (size_t i = 0; i < column_count; i++) {
        struct buffer *column = &section->columns[i];
        if (column->count >= OWN_BLOCK_SIZE)
            vec_push(&out->breaks, (uint32_t)out->contents.count);
        buffer_varint(&out->contents, column->count);
        buffer_bytes(&out->contents, column->at, column->count);
        column->count = 0;
    }
    section->rows = 0;
}

void section_put_text(struct buffer *column, const char *text) {
    buffer_bytes(column, text, strnlen(text, SECTION_TEXT_LIMIT));
    buffer_char(column, '\0');
}

bool section_next(struct cursor *contents, struct section *ret) {
    if (!contents->left)
        return false;
    *ret = (struct section){.table = cursor_varint(contents)};
    ret->rows = cursor_varint(contents);
    uint64_t column_count = cursor_varint(contents);
    for (uint64_t i = 0; i < column_count && !contents->failed; i++) {
        struct cursor column = cursor_split(contents, cursor_varint(contents), 1);
        if (i < SECTION_COLUMNS)
            ret->columns[i] = column;
    }
    /* Every row has a byte or more in the first column. */
    if (ret->rows > ret->columns[0].left)
        cursor_fail(contents);
    return !contents->failed;
}

bool section_failed(const struct section *section) {
    for (size_t i = 0; i < SECTION_COLUMNS; i++)
        if (section->columns[i].failed)
            return true;
    return false;
}
