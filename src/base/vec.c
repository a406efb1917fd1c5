#include "base/vec.h"

void *vec_grow(void *elements, size_t *capacity, size_t wanted, size_t element_size) {
    *capacity = MAX(wanted, *capacity + *capacity / 2 + 8);
    return xreallocarray(elements, *capacity, element_size);
}

void vec_free(void *vec) {
    VEC(void) any;
    memcpy(&any, vec, sizeof any);
    free(any.at);
    memset(vec, 0, sizeof any);
}

void text_list_free(owned_text_list *list) {
    vec_each (text, list)
        free(*text);
    vec_free(list);
}
