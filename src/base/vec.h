/* The growable array. All zeroes is empty. Growing moves the elements, so hold indexes, not
 * pointers. The macros take a pointer to the vector and may evaluate it more than once. */
#pragma once
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"
#include "base/extremes.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, capacity;                                                                    \
    }

typedef VEC(const char *) text_list; /* borrowed strings */
typedef VEC(char *) owned_text_list; /* see text_list_free */
typedef VEC(uint32_t) u32_list;
typedef VEC(uint64_t) u64_list;

void *vec_grow(void *elements, size_t *capacity, size_t wanted, size_t element_size);

#define vec_reserve(vec, wanted)                                                                   \
    ((wanted) > (vec)->capacity                                                                    \
         ? (void)((vec)->at = vec_grow((vec)->at, &(vec)->capacity, wanted, sizeof *(vec)->at))    \
         : (void)0)

/* Appends a value, which may be a compound literal. */
#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        typeof(*(vec)->at) vec_value = (__VA_ARGS__);                                              \
        vec_reserve(vec, (vec)->count + 1);                                                        \
        (vec)->at[(vec)->count++] = vec_value;                                                     \
    } while (0)

/* Grows to at least `wanted` elements; the new ones are zero. */
#define vec_extend(vec, wanted)                                                                    \
    do {                                                                                           \
        size_t vec_wanted = (wanted);                                                              \
        if (vec_wanted > (vec)->count) {                                                           \
            vec_reserve(vec, vec_wanted);                                                          \
            memset((vec)->at + (vec)->count, 0, (vec_wanted - (vec)->count) * sizeof *(vec)->at);  \
            (vec)->count = vec_wanted;                                                             \
        }                                                                                          \
    } while (0)

#define vec_last(vec) (&(vec)->at[(vec)->count - 1])

/* Declares `element` as a pointer to each in turn. Works on a MAP too. */
#define vec_each(element, vec)                                                                     \
    for (typeof((vec)->at + 0) element = (vec)->at;                                                \
         (element) && (element) < (vec)->at + (vec)->count; (element)++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->at, (vec)->count, sizeof *(vec)->at, compare) : (void)0)

/* How many of `count` sorted elements are not above `key`. The arguments are those of bsearch. */
static inline size_t count_not_above(const void *key, const void *elements, size_t count,
                                     size_t size, int (*compare)(const void *, const void *)) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare((const char *)elements + middle * size, key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The result of a qsort comparison of two numbers. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Frees any vector's storage and leaves it empty. Suits AUTO(vec_free). */
void vec_free(void *vec);
/* The same, freeing each string first. */
void text_list_free(owned_text_list *list);
