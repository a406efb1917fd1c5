#include "resolve/runtimes/source_frame.h"

image_id source_frame_image(struct dict *dict, const char *name) {
    return dict_add_image(dict, name, NULL, IMAGE_JIT);
}

frame_id source_frame(struct dict *dict, image_id image, const char *function, const char *file,
                      uint32_t line) {
    return source_frame_in(dict, dict_add_symbol(dict, image, function, 0, 0, SYMBOL_NAMED), file,
                           line);
}

frame_id source_frame_in(struct dict *dict, symbol_id symbol, const char *file, uint32_t line) {
    file_id source = map_intern(&dict->files, dict_add_string(dict, file));
    /* The address only keeps frames apart. */
    frame_id frame = dict_add_frame(dict, symbol, (uint64_t)source << 32 | line, 0);
    if (source)
        dict->frames.at[frame].location = map_intern(&dict->locations, symbol, source, line, 0);
    return frame;
}

frame_id source_frame_guessed(struct dict *dict, frame_id id) {
    struct frame frame = dict->frames.at[id];
    id = dict_add_frame(dict, frame.symbol, frame.key.addr, FRAME_GUESSED);
    dict->frames.at[id].location = frame.location;
    return id;
}
