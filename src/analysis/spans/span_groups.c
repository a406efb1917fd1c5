#include "analysis/spans/span_groups.h"

#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analysis/table/ranking.h"
#include "base/text.h"

/* A group is known by a hash of its type and value, which open spans carry as their tag. 0 means
 * that there is no value. */
struct group {
    uint64_t key;
    uint64_t weight_ns; /* in the first pass: no more than its true time */
};

struct grouping {
    struct span_listener listener;
    struct span_types types;
    struct scan scan;
    u32_list field_of_point; /* the field's index plus one, or 0 */
    MAP(struct group) groups;
    /* Set for the second pass: one for each group, then for each type the spans without a value,
     * and the rest. */
    span_summaries *summaries;
};

static void grouping_deinit(struct grouping *grouping) {
    span_types_deinit(&grouping->types);
    vec_free(&grouping->field_of_point);
    map_free(&grouping->groups);
}

static char *value_text(const struct batch *batch, enum field_type type, uint64_t value) {
    double real;
    memcpy(&real, &value, sizeof real);
    return type == FIELD_STRING   ? xstrdup(batch_text(batch, value))
           : type == FIELD_SIGNED ? xasprintf("%" PRId64, (int64_t)value)
           : type == FIELD_HEX    ? xasprintf("0x%" PRIx64, value)
           : type == FIELD_REAL   ? xasprintf("%.15g", real)
                                  : xasprintf("%" PRIu64, value);
}

/* Also gives the group's summary its text, when that is first met. */
static uint64_t key_of(struct grouping *grouping, const struct span *span,
                       const struct record *hit) {
    uint32_t field = hit ? grouping->field_of_point.at[hit->point] : 0;
    if (!field--)
        return 0;
    const struct batch *batch = grouping->scan.batch;
    enum field_type type = grouping->types.dict->points.at[hit->point].fields.at[field].type;
    uint64_t value = batch->values.at[hit->first_value + field];
    uint64_t of_value = type == FIELD_STRING ? XXH3_64bits(batch_text(batch, value),
                                                           strlen(batch_text(batch, value)))
                                             : value;
    uint64_t key = XXH3_64bits((uint64_t[]){of_value, span->type}, 2 * sizeof(uint64_t)) | 1;
    const struct group *group = grouping->summaries ? map_get(&grouping->groups, key) : NULL;
    struct span_summary *summary =
        group ? &grouping->summaries->at[map_index(&grouping->groups, group)] : NULL;
    if (summary && !summary->value)
        summary->value = value_text(batch, type, value);
    return key;
}

static void tag_span(struct span_listener *listener, struct span *span, const struct record *hit) {
    span->tag = key_of((struct grouping *)listener, span, hit);
}

/* Takes the median weight from every group, and forgets those that have nothing left. */
static void halve_groups(struct grouping *grouping) {
    AUTO(vec_free) ranking order = {0};
    vec_each (group, &grouping->groups)
        vec_push(&order, (struct ranked){(double)group->weight_ns, (uint32_t)order.count});
    ranking_sort(&order);
    uint64_t median_ns = grouping->groups.at[order.at[SPAN_GROUPS].id].weight_ns;
    typeof(grouping->groups) kept = {0};
    vec_each (group, &grouping->groups)
        if (group->weight_ns > median_ns)
            map_put(&kept, group->key)->weight_ns = group->weight_ns - median_ns;
    map_free(&grouping->groups);
    grouping->groups = kept;
}

static void weigh_span(struct span_listener *listener, const struct span *span,
                       const struct record *hit) {
    struct grouping *grouping = (struct grouping *)listener;
    uint64_t key = span->tag ? span->tag : key_of(grouping, span, hit);
    if (key)
        map_put(&grouping->groups, key)->weight_ns +=
            span_fate_is_finished(span->fate) ? span->end_ns - span->start_ns : 0;
    if (grouping->groups.count > 2 * (size_t)SPAN_GROUPS)
        halve_groups(grouping);
}

static void sum_span(struct span_listener *listener, const struct span *span,
                     const struct record *hit) {
    struct grouping *grouping = (struct grouping *)listener;
    uint64_t key = span->tag ? span->tag : key_of(grouping, span, hit);
    const struct group *group = map_get(&grouping->groups, key);
    struct span_summary *summary =
        &grouping->summaries->at[group ? map_index(&grouping->groups, group)
                                       : grouping->groups.count + 2 * (size_t)span->type + !!key];
    const struct span_type *type = &grouping->types.types.at[span->type];
    summary->name = dict_text(grouping->types.dict, type->key.name);
    summary->kind = type->key.kind;
    summary->is_rest = key && !group;
    span_summary_add(summary, span);
}

static struct error *run_pass(struct grouping *grouping, struct run *run) {
    grouping->scan = scan_begin(run, PAIRER_KINDS, SCAN_UNFILTERED);
    struct pairer *pairer = pairer_create(&grouping->types, &grouping->scan, &grouping->listener);
    scan_each (record, &grouping->scan)
        pairer_feed(pairer, record);
    pairer_finish(pairer);
    return scan_end(&grouping->scan);
}

static struct error *find_fields(struct grouping *grouping, const char *group_by) {
    const struct dict *dict = grouping->types.dict;
    AUTO_FREE char *copy = xstrdup(group_by);
    const char *pattern, *wanted = span_split_field(copy, &pattern);
    AUTO(strtab_deinit) struct strtab known = {0};
    bool found = false;
    vec_extend(&grouping->field_of_point, dict->points.count);
    for (point_id id = 1; id < dict->points.count; id++) {
        const struct point *point = &dict->points.at[id];
        const struct point_role *role = &grouping->types.roles[id];
        if ((!role->opens && !role->closes) ||
            (pattern && !text_matches(pattern, dict_text(dict, point->key.name))))
            continue;
        for (uint32_t i = 0; i < point->fields.count; i++) {
            const char *name = dict_text(dict, point->fields.at[i].name);
            if (point->fields.at[i].type == FIELD_UNAVAILABLE)
                continue;
            strtab_add(&known, name);
            if (!strcasecmp(name, wanted))
                grouping->field_of_point.at[id] = i + 1;
        }
        found |= grouping->field_of_point.at[id] != 0;
    }
    if (found)
        return NULL;
    AUTO(buffer_deinit) struct buffer names = {0};
    for (uint32_t id = 1; id < strtab_count(&known); id++)
        buffer_printf(&names, "%s%s", id > 1 ? ", " : "there is ", strtab_text(&known, id));
    return error_new("--group-by %s: no %sspan has the field '%s'; %s", group_by,
                     pattern ? "such " : "", wanted,
                     names.count ? buffer_string(&names)
                                 : "record it, as in --sdt 'app:query__start sql=arg1:string'");
}

struct error *span_groups_summarize(struct run *run, const text_list *pair_by, const char *group_by,
                                    span_summaries *ret) {
    AUTO(grouping_deinit) struct grouping grouping = {{.opened = tag_span, .closed = weigh_span}};
    TRY(span_types_init(&grouping.types, run, pair_by));
    TRY(find_fields(&grouping, group_by));
    TRY(run_pass(&grouping, run));
    vec_extend(ret, grouping.groups.count + 2 * grouping.types.types.count);
    grouping.summaries = ret;
    grouping.listener.closed = sum_span;
    TRY(run_pass(&grouping, run));
    size_t kept = 0;
    vec_each (summary, ret)
        if (span_summary_fired(summary))
            ret->at[kept++] = *summary;
    ret->count = kept;
    span_summaries_sort(ret);
    return NULL;
}
