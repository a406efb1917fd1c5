#include "analysis/query/filter.h"

#include "base/text.h"

void filter_deinit(struct filter *filter) {
    text_list_free(&filter->events);
    text_list_free(&filter->comms);
    text_list_free(&filter->images);
    text_list_free(&filter->symbols);
    vec_free(&filter->pids);
    vec_free(&filter->tids);
    vec_free(&filter->ranks);
    vec_free(&filter->cpus);
}

struct error *filter_parse_ranges(const char *text, range_list *ret) {
    AUTO(text_list_free) owned_text_list items = {0};
    text_split(text, ",", &items);
    vec_each (item, &items) {
        uint64_t first, last;
        if (!text_to_range(*item, &first, &last) || last > INT64_MAX)
            return error_usage("'%s' is not a list of numbers such as 0,2-5", text);
        vec_push(ret, (struct range){(int64_t)first, (int64_t)last});
    }
    return items.count ? NULL : error_usage("the list of numbers is empty");
}

bool filter_in_ranges(const range_list *ranges, int64_t value) {
    vec_each (range, ranges)
        if (value >= range->first && value <= range->last)
            return true;
    return !ranges->count;
}

bool filter_matches_name(const owned_text_list *patterns, const char *name) {
    vec_each (pattern, patterns)
        if (text_matches(*pattern, name))
            return true;
    return !patterns->count;
}

/* Whether `name` is `stem` followed by one of `openers`. */
static bool continues(const char *name, const char *stem, const char *openers) {
    return text_starts_with(name, stem) && strspn(name + strlen(stem), openers);
}

bool filter_matches_event(const char *pattern, const struct dict *dict, event_id event) {
    const char *name = dict_event_name(dict, event);
    if (text_matches(pattern, name))
        return true;
    vec_each (other, &dict->events)
        if (!strcmp(pattern, dict_text(dict, other->key)))
            return false;
    return continues(name, pattern, ":/") || continues(pattern, name, "/");
}

bool filter_matches_thread(const struct filter *filter, const struct dict *dict, thread_id thread) {
    const struct process *process = dict_thread_process(dict, thread);
    return filter_in_ranges(&filter->tids, dict->threads.at[thread].tid) &&
           filter_in_ranges(&filter->pids, process->pid) &&
           filter_in_ranges(&filter->ranks, process->rank);
}

static bool matches_image(const struct filter *filter, const struct dict *dict, image_id image) {
    const char *name = dict_image_name(dict, image);
    const char *path = dict_text(dict, dict->images.at[image].path);
    vec_each (pattern, &filter->images)
        if (text_matches(*pattern, strchr(*pattern, '/') ? path : name) ||
            (strstr(*pattern, ".so") && continues(name, *pattern, ".")))
            return true;
    return !filter->images.count;
}

bool filter_matches_symbol(const struct filter *filter, const struct dict *dict, symbol_id symbol) {
    if (!matches_image(filter, dict, dict_symbol_image(dict, symbol)))
        return false;
    const char *name = dict_symbol_name(dict, symbol);
    const char *raw_name = dict_text(dict, dict->symbols.at[symbol].key.raw_name);
    vec_each (pattern, &filter->symbols)
        if (text_matches(*pattern, name) || !strcmp(*pattern, raw_name) ||
            continues(name, *pattern, "(") ||
            (continues(name, *pattern, ". ") &&
             strlen(*pattern) == dict_symbol_stem_length(dict, symbol)))
            return true;
    return !filter->symbols.count;
}
