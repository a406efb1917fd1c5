/* Frames for functions that have a name and a source line, but no place in a file of code. */
#pragma once
#include "model/dict.h"

/* The image of all of a language's functions. `name` is such as "[java]". */
image_id source_frame_image(struct dict *dict, const char *name);
/* `file` is "" and `line` is 0 where they are not known. Compares strings, so keep the result. */
frame_id source_frame(struct dict *dict, image_id image, const char *function, const char *file,
                      uint32_t line);
/* The same in a function that the caller has added. */
frame_id source_frame_in(struct dict *dict, symbol_id symbol, const char *file, uint32_t line);
/* The same frame, marked as a guess. */
frame_id source_frame_guessed(struct dict *dict, frame_id id);
