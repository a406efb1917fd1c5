#include "capture/probes/near_names.h"

#include <limits.h>

#include "base/text.h"

enum {
    LONGEST_COMPARED = 200,
};

void near_names_deinit(struct near_names *near) {
    while (near->count)
        free(near->best[--near->count].name);
}

/* SIZE_MAX if the name is not near. A name that holds the pattern's text is, such as one in a
 * namespace; a pattern that ends in a star is compared with the name's beginning. */
static size_t distance_to(const char *pattern, const char *name) {
    char stem[LONGEST_COMPARED + 1], head[LONGEST_COMPARED + 1];
    pattern += strspn(pattern, "*");
    size_t length = MIN(strcspn(pattern, "*("), LONGEST_COMPARED);
    (void)snprintf(stem, sizeof stem, "%.*s", (int)length, pattern);
    (void)snprintf(head, sizeof head, "%.*s", pattern[length] == '*' ? (int)length : INT_MAX, name);

    size_t tolerance = 1 + length / 4, head_length = strlen(head);
    if (MAX(head_length, length) - MIN(head_length, length) <= tolerance) {
        size_t distance = text_distance(stem, head);
        if (distance <= tolerance)
            return distance;
    }
    if (length < 3 || !strcasestr(name, stem))
        return SIZE_MAX;
    return text_ends_with(name, stem) ? 1 : tolerance + strlen(name) - length;
}

void near_names_offer(struct near_names *near, const char *name) {
    size_t distance = distance_to(near->pattern, name);
    size_t place = 0;
    for (; place < near->count && near->best[place].distance <= distance; place++)
        if (!strcmp(near->best[place].name, name))
            return;
    if (distance == SIZE_MAX || place == NEAR_NAMES_KEPT)
        return;
    if (near->count == NEAR_NAMES_KEPT)
        free(near->best[--near->count].name);
    memmove(&near->best[place + 1], &near->best[place], (near->count - place) * sizeof *near->best);
    near->best[place] = (struct near_name){xstrdup(name), distance};
    near->count++;
}

char *near_names_sentence(const struct near_names *near) {
    struct buffer text = {0};
    for (size_t i = 0; i < near->count; i++) {
        const char *joint = !i ? "\nDid you mean " : i + 1 < near->count ? ", " : " or ";
        buffer_printf(&text, "%s%s%s", joint, near->best[i].name, i + 1 < near->count ? "" : "?");
    }
    return buffer_string(&text);
}
