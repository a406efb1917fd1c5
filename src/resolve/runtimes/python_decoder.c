#include "resolve/runtimes/python_decoder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "agent/python/reading.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/python.h"
#include "resolve/names/locations.h"
#include "resolve/runtimes/python_lines.h"
#include "resolve/runtimes/source_frame.h"

enum {
    FUNCTION_LIMIT = 1 << 20,
    LINES_LIMIT = 256 << 20,
    ESCAPED_BYTES = 0xdc00, /* how Python keeps the bytes of a path that are not UTF-8 */
};

void python_decoder_deinit(struct python_decoder *decoder) {
    map_free(&decoder->functions);
    map_free(&decoder->places);
    strtab_deinit(&decoder->strings);
    buffer_deinit(&decoder->lines);
}

void python_decoder_forget_frames(struct python_decoder *decoder) {
    map_clear(&decoder->places);
}

static uint32_t read_text(struct python_decoder *decoder, struct cursor *message) {
    uint32_t size = cursor_u32(message), width = cursor_u32(message);
    struct cursor room = cursor_split(message, PYTHON_TEXT_BYTES, 1);
    struct cursor characters = cursor_split(&room, size, 1);
    AUTO(buffer_deinit) struct buffer text = {0};
    while (width && width <= sizeof(uint32_t) && characters.left >= width) {
        uint32_t character = (uint32_t)cursor_uint(&characters, width);
        if ((character & ~0x7fu) == ESCAPED_BYTES + 0x80)
            buffer_char(&text, (char)character);
        else
            text_append_char(&text, character);
    }
    return strtab_add(&decoder->strings, buffer_string(&text));
}

void python_decoder_add_code(struct python_decoder *decoder, struct cursor message) {
    if (message.left < offsetof(struct python_code, lines) ||
        decoder->functions.count == FUNCTION_LIMIT)
        return;
    size_t count = decoder->functions.count;
    uint64_t fingerprint = cursor_u64(&message);
    struct python_function *function = map_put(&decoder->functions, fingerprint);
    if (decoder->functions.count == count)
        return;
    function->minor = cursor_u32(&message);
    function->first_line = cursor_u32(&message);
    function->name = read_text(decoder, &message);
    function->file = read_text(decoder, &message);
    if (!message.left || decoder->lines.count > LINES_LIMIT)
        return;
    function->lines_start = decoder->lines.count;
    function->lines_size = message.left;
    buffer_bytes(&decoder->lines, message.at, message.left);
}

/* Many functions share a name, such as <module> and wrapper. Their places keep them apart. */
static frame_id add_frame(struct python_decoder *decoder, struct dict *dict,
                          const struct python_function *function, int32_t offset) {
    const char *name = strtab_text(&decoder->strings, function->name);
    const char *file = strtab_text(&decoder->strings, function->file);
    uint64_t place = (uint64_t)XXH32(file, strlen(file), 0) << 20 ^ function->first_line;
    symbol_id symbol = dict_add_symbol(dict, source_frame_image(dict, PYTHON_IMAGE),
                                       *name ? name : "<unnamed>", place, 0, SYMBOL_NAMED);
    /* A process that ran before the recording may have read an older text. */
    if (*file && dict->origins.count && dict->origins.at[0].scope == SCOPE_COMMAND)
        locations_add_file(dict, file, (time_t)(dict->origins.at[0].start_realtime_ns / NS_PER_S));
    uint32_t line = 0;
    if (function->lines_size || function->minor < 10)
        line = python_lines_find(cursor_over(buffer_string(&decoder->lines) + function->lines_start,
                                             function->lines_size),
                                 function->minor, function->first_line, offset);
    return source_frame_in(dict, symbol, file, line);
}

/* From 3.13 on, a frame of no function stands below __init__, to check what that returns. */
static bool is_shim(const struct python_decoder *decoder, const struct python_function *function) {
    return function->name == function->file &&
           !strcmp(strtab_text(&decoder->strings, function->name), "__init__");
}

bool python_decoder_read_stack(struct python_decoder *decoder, struct dict *dict,
                               struct cursor message, python_call_list *ret) {
    uint32_t count = cursor_u32(&message), is_cut = cursor_u32(&message);
    ret->count = 0;
    if (count > PYTHON_ITEMS || message.left != count * sizeof(struct python_item))
        return false;
    while (message.left) {
        uint64_t value = cursor_u64(&message);
        int32_t offset = (int32_t)cursor_u32(&message);
        if (cursor_u32(&message) == PYTHON_ENTRY) {
            if (ret->count && !vec_last(ret)->is_entry)
                *vec_last(ret) = (struct python_call){vec_last(ret)->frame, true, value};
            continue;
        }
        const struct python_function *function = map_get(&decoder->functions, value);
        if (!function)
            return false;
        if (is_shim(decoder, function))
            continue;
        struct python_place *place =
            map_put(&decoder->places, map_index(&decoder->functions, function), offset);
        if (!place->frame)
            place->frame = add_frame(decoder, dict, function, offset);
        vec_push(ret, (struct python_call){place->frame, function->minor < 11});
    }
    if (is_cut)
        vec_push(ret, (struct python_call){0, true});
    return ret->count;
}
