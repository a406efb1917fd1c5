#include "output/data/folded_text.h"

#include "base/text.h"

/* Names made safe, each once. */
struct safe_names {
    const struct dict *dict;
    owned_text_list of_string;
};

static const char *safe_name(struct safe_names *names, string_id name) {
    char **safe = &names->of_string.at[name];
    if (!*safe) {
        struct buffer text = {0};
        text_append_printable(&text, name ? dict_text(names->dict, name) : "[unknown]");
        *safe = buffer_string(&text);
        for (char *semicolon = *safe; (semicolon = strchr(semicolon, ';'));)
            *semicolon = ':';
    }
    return *safe;
}

void folded_text(struct folded *folded, struct buffer *out) {
    struct safe_names names = {.dict = folded->run->dict};
    AUTO(vec_free) ranking chosen = {0};
    AUTO(vec_free) u32_list frames = {0};
    vec_extend(&names.of_string, strtab_count(&names.dict->strings));
    folded_choose(folded, &chosen);
    vec_each (item, &chosen) {
        const struct folded_line *line = &folded->lines.at[item->id];
        for (uint32_t path = line->key.path; path; path = folded->paths.at[path].key.parent)
            vec_push(&frames, path);
        buffer_text(out, safe_name(&names, line->key.comm));
        while (frames.count) {
            uint32_t frame = folded->paths.at[frames.at[--frames.count]].key.frame;
            buffer_char(out, ';');
            buffer_text(out, safe_name(&names, frame / 2));
            if (frame % 2)
                buffer_text(out, " [guessed]");
        }
        buffer_char(out, ' ');
        buffer_decimal(out, line->weight);
        buffer_char(out, '\n');
        buffer_drain(out);
    }
    text_list_free(&names.of_string);
}
