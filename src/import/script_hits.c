#include "import/script_hits.h"

#include <ctype.h>

#include "base/text.h"
#include "resolve/hits/perf_sites.h"

enum {
    FIELD_LIMIT = 128, /* the kernel's own, for a probe */
    /* Free text that looks like pairs must not make a point of each line. */
    LAYOUT_LIMIT = 64,
};

struct pair {
    struct slice name, value;
    enum field_type type;
    uint64_t number;
};

struct layout {
    struct {
        uint64_t hash; /* of the fields' names and types */
        uint64_t event;
    } key;
    point_id point;
};

struct probe_return {
    event_id event;
    uint64_t function, caller;
};

struct script_hits {
    struct dict *dict;
    struct batch *batch;
    VEC(struct pair) pairs;
    MAP(struct layout) layouts;
    u32_list layout_counts;               /* by event */
    VEC(struct probe_return) last_return; /* by thread; zeroes after any other hit */
    perf_sites sites;
};

struct script_hits *script_hits_create(struct dict *dict, struct batch *batch) {
    return xmemdup(&(struct script_hits){dict, batch}, sizeof(struct script_hits));
}

void script_hits_destroy(struct script_hits *hits) {
    if (!hits)
        return;
    vec_free(&hits->pairs);
    map_free(&hits->layouts);
    vec_free(&hits->layout_counts);
    vec_free(&hits->last_return);
    map_free(&hits->sites);
    free(hits);
}

/* Names */

bool script_is_tracepoint(const char *event_name) {
    const char *name = event_name + strcspn(event_name, ":/=.");
    if (*name++ != ':' || isupper((unsigned char)*event_name))
        return false;
    if (text_starts_with(event_name, "probe") || text_starts_with(event_name, "sdt_"))
        return true;
    size_t length = strcspn(name, ":/=");
    return name[length] != '=' && !text_starts_with(name, "0x") &&
           strspn(name, "ukhIGHpPSDWebR") < length;
}

static bool has_point(const struct dict *dict, const char *group, const char *name,
                      enum point_kind kind) {
    vec_each (point, &dict->points)
        if (point->key.kind == kind && !strcmp(dict_text(dict, point->key.name), name) &&
            !strcmp(dict_text(dict, point->key.group), group))
            return true;
    return false;
}

/* perf names the further sites of an SDT marker NAME_1, NAME_2 and so on. */
static void drop_site_number(const struct dict *dict, const char *group, char *name) {
    char *suffix = strrchr(name, '_');
    uint64_t number;
    if (!text_starts_with(group, "sdt_") || !suffix || !text_to_u64(suffix + 1, &number))
        return;
    *suffix = '\0';
    if (!text_ends_with(name, "_start") && !text_ends_with(name, "_end") &&
        !has_point(dict, group, name, POINT_MARK))
        *suffix = '_';
}

static point_id add_point(struct script_hits *hits, event_id event, bool is_return) {
    struct dict *dict = hits->dict;
    AUTO(vec_free) VEC(struct field) fields = {0};
    vec_each (pair, &hits->pairs) {
        string_id name = strtab_add_bytes(&dict->strings, pair->name.at, pair->name.length);
        vec_push(&fields, (struct field){name, pair->type});
    }
    AUTO_FREE char *group = xstrdup(dict_event_name(dict, event));
    char *name = strchr(group, ':');
    *name++ = '\0';
    name[strcspn(name, ":/")] = '\0';
    drop_site_number(dict, group, name);
    if (is_return && !text_ends_with(name, "__return"))
        return dict_add_point(dict, group, name, POINT_RETURN, fields.at, fields.count);
    return dict_add_named_point(dict, group, name, fields.at, fields.count);
}

/* A function keeps its whole name, even if that ends in _start or _end. Only its return tells it
 * from a marker, and that comes after its entry has been given a point. */
void script_hits_finish(struct script_hits *hits) {
    struct dict *dict = hits->dict;
    perf_sites_join(&hits->sites, dict);
    vec_each (point, &dict->points) {
        if (point->key.kind != POINT_START && point->key.kind != POINT_END)
            continue;
        AUTO_FREE char *whole = xasprintf("%s_%s", dict_text(dict, point->key.name),
                                          point->key.kind == POINT_START ? "start" : "end");
        if (has_point(dict, dict_text(dict, point->key.group), whole, POINT_RETURN)) {
            point->key.name = dict_add_string(dict, whole);
            point->key.kind = POINT_MARK;
        }
    }
}

/* Payloads */

/* Takes "(ADDRESS)" or "(FUNCTION <- CALLER)" from the front. */
static struct probe_return cut_addresses(struct slice *payload) {
    struct slice text = *payload, inside, rest, caller;
    struct probe_return found = {0};
    if (!slice_cut_prefix(&text, "(") || !slice_split(text, ")", &inside, &rest))
        return found;
    if ((slice_split(inside, " <- ", &inside, &caller) && !slice_to_hex(caller, &found.caller)) ||
        !slice_to_hex(inside, &found.function))
        return (struct probe_return){0};
    *payload = slice_trim(rest);
    return found;
}

uint64_t script_probe_address(struct slice payload) {
    return cut_addresses(&payload).function;
}

/* The length of the name in a word that starts "NAME=" or is "NAME:"; else 0. */
static size_t name_length(struct slice word, char separator) {
    size_t length = 0;
    while (length < word.length &&
           (isalnum((unsigned char)word.at[length]) || word.at[length] == '_'))
        length++;
    bool fits = length < word.length && word.at[length] == separator &&
                (separator == '=' || length + 1 == word.length);
    return fits ? length : 0;
}

/* Digits after a zero may be octal or hexadecimal, so they stay as they were printed. */
static void choose_type(struct pair *pair) {
    struct slice text = slice_trim(pair->value);
    slice_cut_suffix(&text, ",");
    struct slice digits = pair->value = text;
    pair->type = FIELD_STRING;
    if (slice_cut_prefix(&digits, "0x")) {
        if (slice_to_hex(digits, &pair->number))
            pair->type = FIELD_HEX;
        return;
    }
    bool is_negative = slice_cut_prefix(&digits, "-");
    if (slice_to_decimal(digits, &pair->number) && (digits.length == 1 || digits.at[0] != '0')) {
        if (pair->number <= (uint64_t)INT64_MAX + is_negative)
            pair->type = FIELD_SIGNED;
        else if (!is_negative)
            pair->type = FIELD_UNSIGNED;
        pair->number = is_negative ? -pair->number : pair->number;
    } else if (slice_cut_prefix(&text, "\"") && slice_cut_suffix(&text, "\"")) {
        pair->value = text;
    }
}

static bool is_open_quote(struct slice value) {
    return value.length && value.at[0] == '"' && (value.length == 1 || !slice_ends_in(value, '"'));
}

/* A value runs up to the next name, as it may hold spaces. */
static bool split_pairs(struct script_hits *hits, struct slice payload, char separator) {
    hits->pairs.count = 0;
    while (payload.length) {
        struct slice word = slice_cut_word(&payload);
        struct pair *last = hits->pairs.count ? vec_last(&hits->pairs) : NULL;
        size_t length = last && is_open_quote(last->value) ? 0 : name_length(word, separator);
        if (length && hits->pairs.count < FIELD_LIMIT)
            vec_push(&hits->pairs, (struct pair){{word.at, length},
                                                 slice_between(word.at + length + 1, payload.at)});
        else if (last)
            last->value = slice_between(last->value.at, payload.at);
        else
            return false;
    }
    vec_each (pair, &hits->pairs)
        choose_type(pair);
    return true;
}

static void take_as_text(struct script_hits *hits, struct slice payload) {
    hits->pairs.count = 0;
    vec_push(&hits->pairs, (struct pair){{"text", 4}, payload, FIELD_STRING});
}

static uint64_t layout_hash(const struct script_hits *hits) {
    uint64_t hash = 0;
    vec_each (pair, &hits->pairs) {
        for (size_t i = 0; i < pair->name.length; i++)
            hash = (hash ^ (uint8_t)pair->name.at[i]) * 0x100000001b3;
        hash = (hash ^ (0x80 | pair->type)) * 0x100000001b3;
    }
    return hash;
}

static point_id parse_fields(struct script_hits *hits, struct slice payload, event_id event,
                             bool is_return) {
    slice_cut_prefix(&payload, "[FAILED TO PARSE] ");
    if (!split_pairs(hits, payload, '=') && !split_pairs(hits, payload, ':'))
        take_as_text(hits, payload);
    struct layout *layout = map_get(&hits->layouts, layout_hash(hits), event);
    if (layout)
        return layout->point;
    vec_extend(&hits->layout_counts, (size_t)event + 1);
    if (hits->layout_counts.at[event] < LAYOUT_LIMIT)
        hits->layout_counts.at[event]++;
    else
        take_as_text(hits, payload);
    layout = map_put(&hits->layouts, layout_hash(hits), event);
    if (!layout->point)
        layout->point = add_point(hits, event, is_return);
    return layout->point;
}

/* `perf probe f%return` also probes the PLT stub of f, which returns just after f does. */
static bool is_stub_return(struct script_hits *hits, thread_id thread, struct probe_return now) {
    vec_extend(&hits->last_return, (size_t)thread + 1);
    struct probe_return *last = &hits->last_return.at[thread];
    bool repeats = now.caller && last->event == now.event && last->caller == now.caller &&
                   last->function != now.function;
    *last = repeats ? (struct probe_return){0} : now;
    return repeats;
}

void script_hits_add(struct script_hits *hits, struct slice payload, struct record base) {
    struct probe_return probe = cut_addresses(&payload);
    probe.event = base.event;
    if (is_stub_return(hits, base.thread, probe))
        return;
    struct batch *batch = hits->batch;
    struct record hit = base;
    hit.kind = RECORD_HIT;
    hit.stack_pointer = 0;
    hit.point = parse_fields(hits, payload, base.event, probe.caller);
    if (probe.function)
        perf_sites_add(&hits->sites, hit.point, probe.function);
    hit.first_value = (uint32_t)batch->values.count;
    vec_each (pair, &hits->pairs) {
        if (pair->type == FIELD_STRING)
            batch_add_text(batch, pair->value.at, pair->value.length);
        else
            vec_push(&batch->values, pair->number);
    }
    vec_push(&batch->records, hit);
}
