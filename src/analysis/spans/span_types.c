#include "analysis/spans/span_types.h"

#include "analysis/query/focus.h"
#include "base/text.h"

#define BIT(point_kind) (1u << (point_kind))
#define RETURNS (BIT(POINT_RETURN) | BIT(POINT_TAIL_CALL))

/* Sets of point kinds. */
struct partners {
    unsigned openers, closers;
};

static unsigned first_of(unsigned present, enum point_kind a, enum point_kind b,
                         enum point_kind c) {
    return present & BIT(a) ? BIT(a) : present & BIT(b) ? BIT(b) : present & BIT(c);
}

static struct partners find_partners(unsigned present, enum span_kind kind) {
    unsigned spare = present & BIT(POINT_END) ? present & ~BIT(POINT_START) : present;
    unsigned callers =
        present & RETURNS ? first_of(spare, POINT_ENTRY, POINT_MARK, POINT_START) : 0;
    if (kind == SPAN_FUNCTION)
        return (struct partners){callers, present & RETURNS};
    return (struct partners){first_of(present & ~callers, POINT_START, POINT_MARK, POINT_ENTRY),
                             present & BIT(POINT_END)};
}

static bool is_chosen(const struct run *run, const struct point *point) {
    return filter_matches_name(&run->filter->symbols, dict_text(run->dict, point->key.name)) &&
           filter_matches_name(&run->filter->images, dict_text(run->dict, point->key.group));
}

static bool is_among(const owned_text_list *patterns, const char *name) {
    return patterns->count && filter_matches_name(patterns, name);
}

/* `present` holds the kinds of all points with this one's name. */
static void assign_role(struct span_types *types, const struct run *run, point_id id,
                        unsigned present) {
    const struct point *point = &run->dict->points.at[id];
    struct point_role *role = &types->roles[id];
    enum span_kind kind = SPAN_INSTANT;
    for (enum span_kind each = SPAN_FUNCTION; each < SPAN_KIND_COUNT && !kind; each++) {
        struct partners partners = find_partners(present, each);
        role->opens = partners.closers && partners.openers & BIT(point->key.kind);
        role->closes = partners.openers && partners.closers & BIT(point->key.kind);
        if (role->opens || role->closes)
            kind = each;
    }
    role->type = map_intern(&types->types, point->key.name, kind);
    struct span_type *type = &types->types.at[role->type];
    type->chosen |= id && is_chosen(run, point);
    const char *name = dict_text(run->dict, point->key.name);
    type->focus_marks = (id && is_among(&run->filter->focus, name) ? FOCUS_WANTED : 0) |
                        (id && is_among(&run->filter->excluded, name) ? FOCUS_EXCLUDED : 0);
    types->needed_marks |= type->focus_marks & FOCUS_WANTED;
    if (role->opens) {
        type->an_opener = id;
        type->entered = kind == SPAN_FUNCTION && point->key.kind == POINT_ENTRY;
    }
}

static int find_field(const struct point *point, string_id name) {
    vec_each (field, &point->fields)
        if (field->name == name && field->type != FIELD_UNAVAILABLE)
            return (int)(field - point->fields.at);
    return -1;
}

bool span_types_pair_by(struct span_types *types, uint32_t type, string_id field) {
    const struct dict *dict = types->dict;
    for (point_id id = 1; id < dict->points.count; id++)
        if (types->roles[id].type == type && find_field(&dict->points.at[id], field) < 0)
            return false;
    for (point_id id = 1; id < dict->points.count; id++)
        if (types->roles[id].type == type)
            types->roles[id].pair_field = (uint32_t)find_field(&dict->points.at[id], field);
    types->types.at[type].pair_by = field;
    return true;
}

static bool pair_by_name(struct span_types *types, const struct span_type *type, const char *name) {
    vec_each (field, &types->dict->points.at[type->an_opener].fields)
        if (!strcasecmp(dict_text(types->dict, field->name), name))
            return span_types_pair_by(types, map_index(&types->types, type), field->name);
    return false;
}

const char *span_split_field(char *word, const char **ret_pattern) {
    char *equals = strrchr(word, '=');
    if (equals)
        *equals = '\0';
    *ret_pattern = equals ? text_trim(word) : NULL;
    return text_trim(equals ? equals + 1 : word);
}

/* A field alone is meant for starts and ends: functions pair well without one. */
static struct error *apply_pair_by(struct span_types *types, const char *word) {
    AUTO_FREE char *copy = xstrdup(word);
    const char *pattern, *field = span_split_field(copy, &pattern);
    bool named = false, paired = false;
    vec_each (type, &types->types) {
        if (pattern ? !text_matches(pattern, dict_text(types->dict, type->key.name))
                    : type->key.kind != SPAN_INTERVAL)
            continue;
        named |= type->key.kind != SPAN_INSTANT;
        paired |= pair_by_name(types, type, field);
    }
    if (pattern && !named)
        return error_new("--pair-by %s: there is no span '%s'; name it without _start or _end",
                         word, pattern);
    if (!paired)
        return error_new("--pair-by %s: no such span has the field '%s' at both its start and its "
                         "end; arguments are arg1, arg2 and so on unless they were given names",
                         word, field);
    return NULL;
}

struct error *span_types_init(struct span_types *types, const struct run *run,
                              const text_list *pair_by) {
    const struct dict *dict = run->dict;
    *types = (struct span_types){.dict = dict,
                                 .roles = xcalloc(dict->points.count, sizeof *types->roles)};
    AUTO_FREE uint8_t *present = xcalloc(strtab_count(&dict->strings), 1);
    vec_each (point, &dict->points)
        present[point->key.name] |= BIT(point->key.kind);
    for (point_id id = 0; id < dict->points.count; id++)
        assign_role(types, run, id, present[dict->points.at[id].key.name]);
    for (size_t i = 0; pair_by && i < pair_by->count; i++)
        TRY(apply_pair_by(types, pair_by->at[i]));
    return NULL;
}

void span_types_deinit(struct span_types *types) {
    map_free(&types->types);
    free(types->roles);
}

const char *span_kind_name(enum span_kind kind) {
    static const char *const names[] = {
        [SPAN_INSTANT] = "instant", [SPAN_FUNCTION] = "function", [SPAN_INTERVAL] = "interval"};
    return names[kind];
}
