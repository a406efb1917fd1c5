/* How a recording shows Java. */
#pragma once
#include "model/dict.h"

#define JAVA_IMAGE "[java]"

static inline bool java_is_image(const struct dict *dict, image_id image) {
    return dict->images.at[image].kind == IMAGE_JIT &&
           !strcmp(dict_image_name(dict, image), JAVA_IMAGE);
}
