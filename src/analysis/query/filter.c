#include "analysis/query/filter.h"

#include "base/text.h"

void filter_deinit(struct filter *filter) {
    text_list_free(&filter->events);
    text_list_free(&filter->comms);
    text_list_free(&filter->images);
    text_list_free(&filter->symbols);
    text_list_free(&filter->focus);
    text_list_free(&filter->excluded);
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

bool filter_names_image(const char *pattern, const struct dict *dict, image_id image) {
    const char *name = dict_image_name(dict, image);
    const char *path = dict_text(dict, dict->images.at[image].path);
    return text_matches(pattern, strchr(pattern, '/') ? path : name) ||
           (strstr(pattern, ".so") && continues(name, pattern, "."));
}

bool filter_names_symbol(const char *pattern, const struct dict *dict, symbol_id symbol) {
    const char *name = dict_symbol_name(dict, symbol);
    return text_matches(pattern, name) ||
           !strcmp(pattern, dict_text(dict, dict->symbols.at[symbol].key.raw_name)) ||
           continues(name, pattern, "(") ||
           (continues(name, pattern, ". ") &&
            strlen(pattern) == dict_symbol_stem_length(dict, symbol));
}

bool filter_names_frame(const char *pattern, const struct dict *dict, symbol_id symbol) {
    bool may_be_file =
        text_starts_with(pattern, "lib") || strstr(pattern, ".so") || strspn(pattern, "/[");
    return filter_names_symbol(pattern, dict, symbol) ||
           (may_be_file && filter_names_image(pattern, dict, dict_symbol_image(dict, symbol)));
}

bool filter_matches_symbol(const struct filter *filter, const struct dict *dict, symbol_id symbol) {
    bool has_image = !filter->images.count, has_name = !filter->symbols.count;
    vec_each (pattern, &filter->images)
        has_image |= filter_names_image(*pattern, dict, dict_symbol_image(dict, symbol));
    vec_each (pattern, &filter->symbols)
        has_name |= filter_names_symbol(*pattern, dict, symbol);
    return has_image && has_name;
}
