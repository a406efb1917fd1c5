#include "analysis/query/point_pairs.h"

#include "base/text.h"

enum word {
    WORD_START = 1,
    WORD_BEGIN = 2,
    WORD_ENTRY = 4,
    WORD_END = 8,
    WORD_DONE = 16,
    WORD_RETURN = 32,
    WORDS_OPENING = WORD_START | WORD_BEGIN | WORD_ENTRY,
};

struct spelling {
    string_id stem;
    enum word word; /* 0 if the name ends in none */
};

/* Under perf, a function's entry is a mark too, whatever the function's name ends in. */
static bool has_own_closer(const struct dict *dict, const struct point *mark) {
    vec_each (point, &dict->points)
        if (point->key.name == mark->key.name &&
            (point->key.kind == POINT_RETURN || point->key.kind == POINT_END))
            return true;
    return false;
}

static struct spelling spelling_of(struct dict *dict, const struct point *point) {
    static const struct {
        const char *text;
        enum word word;
    } suffixes[] = {{"_begin", WORD_BEGIN},
                    {"_entry", WORD_ENTRY},
                    {"_done", WORD_DONE},
                    {"_return", WORD_RETURN}};
    if (point->key.kind == POINT_RETURN)
        return (struct spelling){point->key.name, WORD_RETURN};
    const char *name = dict_text(dict, point->key.name);
    size_t length = strlen(name);
    enum word word = point->key.kind == POINT_START ? WORD_START
                     : point->key.kind == POINT_END ? WORD_END
                                                    : 0;
    for (size_t i = 0; i < COUNT_OF(suffixes) && point->key.kind == POINT_MARK; i++) {
        if (text_ends_with(name, suffixes[i].text) && !has_own_closer(dict, point)) {
            word = suffixes[i].word;
            length -= strlen(suffixes[i].text);
        }
    }
    if (!word || !length)
        return (struct spelling){0};
    length -= length > 1 && name[length - 1] == '_';
    return (struct spelling){strtab_add_bytes(&dict->strings, name, length), word};
}

/* The two of a stem's words that pair; the others stay what they were. */
static unsigned choose_pair(unsigned words) {
    static const unsigned pairs[] = {WORD_START | WORD_END, WORD_START | WORD_DONE,
                                     WORD_BEGIN | WORD_END, WORD_BEGIN | WORD_DONE,
                                     WORD_ENTRY | WORD_RETURN};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if ((words & pairs[i]) == pairs[i])
            return pairs[i];
    return 0;
}

void point_pairs_name(struct dict *dict) {
    AUTO(vec_free) VEC(struct spelling) spellings = {0};
    AUTO(map_free)
    MAP(struct {
        string_id key;
        unsigned words;
        bool is_function;
    }) stems = {0};
    vec_each (point, &dict->points) {
        vec_push(&spellings, spelling_of(dict, point));
        map_put(&stems, vec_last(&spellings)->stem)->words |= vec_last(&spellings)->word;
        map_put(&stems, point->key.name)->is_function |= point->key.kind == POINT_ENTRY;
    }
    for (point_id id = 0; id < spellings.count; id++) {
        struct spelling spelling = spellings.at[id];
        struct point_key *key = &dict->points.at[id].key;
        typeof(stems.at) stem = map_put(&stems, spelling.stem);
        /* A probed function keeps its return. */
        unsigned pair = choose_pair(stem->words & ~(stem->is_function ? WORD_RETURN : 0u));
        if (spelling.word & (pair | WORD_START | WORD_END)) {
            key->name = spelling.stem;
            key->kind = spelling.word & WORDS_OPENING ? POINT_START : POINT_END;
        }
    }
}
