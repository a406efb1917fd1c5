#include "capture/event_spec.h"

#include "base/text.h"
#include "capture/event_names.h"

/* Cuts the next item off `*rest`, at a comma outside slashes and braces. */
static char *next_item(char **rest) {
    char *item = *rest, *at = item;
    for (bool in_terms = false, in_group = false; *at && (*at != ',' || in_terms || in_group);
         at++) {
        in_terms ^= *at == '/';
        in_group = *at == '{' || (in_group && *at != '}');
    }
    *rest = *at ? at + 1 : NULL;
    *at = '\0';
    return text_trim(item);
}

static bool find_event(const char *name, struct event_request *request) {
    if (event_names_find(name, request))
        return true;
    AUTO_FREE char *code =
        xasprintf("0x%s", name + (text_starts_with(name, "r0x") ? 3 : *name != 0));
    uint64_t config;
    if (*name != 'r' || !text_to_u64(code, &config))
        return false;
    request->attr.type = PERF_TYPE_RAW;
    request->attr.config = config;
    return true;
}

static struct error *unknown_event(const char *name) {
    for (const struct event_name *known = event_names; known->name; known++)
        if (text_distance(known->name, name) <= 2)
            return error_usage("there is no event '%s'; did you mean %s?", name, known->name);
    return error_usage("there is no event '%s'; 'sonde list' shows those of this machine", name);
}

static struct error *apply_terms(char *terms, struct event_request *request) {
    while (terms && *terms) {
        char *value = strsep(&terms, ",");
        const char *term = strsep(&value, "=");
        uint64_t number;
        bool is_frequency = !strcmp(term, "freq");
        if (!is_frequency && strcmp(term, "period") != 0)
            return error_usage("'%s' is no setting of an event; there are period and freq", term);
        if (!value || !text_to_u64(value, &number) || !number || number > INT64_MAX)
            return error_usage("%s takes a whole number above 0", term);
        request->attr.freq = is_frequency;
        request->attr.sample_period = number;
    }
    return NULL;
}

static void choose_levels(struct event_request *request, bool kernel, bool user) {
    request->levels_chosen = true;
    request->attr.exclude_kernel = !kernel;
    request->attr.exclude_user = !user;
    request->attr.exclude_hv = 1;
}

static struct error *apply_modifiers(const char *letters, struct event_request *request) {
    if (letters[strspn(letters, "ukp")])
        return error_usage("the modifiers of an event are u, k and p, not '%s'", letters);
    if (strpbrk(letters, "uk"))
        choose_levels(request, strchr(letters, 'k'), strchr(letters, 'u'));
    for (; *letters; letters++)
        request->attr.precise_ip = MIN(request->attr.precise_ip + (*letters == 'p'), 3);
    return NULL;
}

/* COUNT[:MASK[:KERNEL[:USER]]] */
static struct error *apply_oprofile_fields(char *fields, struct event_request *request) {
    uint64_t values[] = {0, 0, 1, 1};
    size_t count = 0;
    for (; fields; count++)
        if (count == COUNT_OF(values) || !text_to_u64(strsep(&fields, ":"), &values[count]))
            return error_usage("OProfile's form is NAME:COUNT[:MASK[:KERNEL[:USER]]]");
    request->attr.sample_period = values[0];
    request->unit_mask = (uint32_t)values[1];
    if (count > 2)
        choose_levels(request, values[2], values[3]);
    return NULL;
}

static struct error *fill_request(char *item, struct event_request *request) {
    char *terms = NULL, *suffix = item + strcspn(item, ":/");
    char mark = *suffix;
    *suffix = '\0';
    suffix += mark != '\0';
    if (mark == '/') {
        terms = strsep(&suffix, "/");
        if (!suffix)
            return error_usage("its settings lack their closing slash");
        suffix += *suffix == ':';
    }
    if (!find_event(item, request))
        return unknown_event(item);
    bool is_oprofile = strspn(suffix, "0123456789");
    request->name = *suffix && !is_oprofile ? xasprintf("%s:%s", item, suffix) : xstrdup(item);
    TRY(apply_terms(terms, request));
    return is_oprofile ? apply_oprofile_fields(suffix, request) : apply_modifiers(suffix, request);
}

static bool is_tracepoint(const char *item) {
    AUTO_FREE char *group = xstrndup(item, strcspn(item, ":/"));
    const char *name = item + strlen(group);
    struct event_request known = {0};
    bool is_event = find_event(group, &known);
    free(known.description);
    return !is_event && *name++ == ':' && !strspn(name, "0123456789") && name[strspn(name, "ukp")];
}

/* Two requests of one name would be shown as one event, so a repeat keeps its full spelling. */
static struct error *name_uniquely(const request_list *requests, const char *spelling) {
    struct event_request *last = vec_last(requests);
    for (int attempt = 0; attempt < 2; attempt++) {
        const struct event_request *twin = requests->at;
        while (strcmp(twin->name, last->name) != 0)
            twin++;
        if (twin == last)
            return NULL;
        free(last->name);
        last->name = xstrdup(spelling);
    }
    return error_usage("the event %s is named twice", spelling);
}

static struct error *add_event(const char *item, bool in_group, request_list *requests) {
    if (requests->count == REQUEST_LIMIT)
        return error_usage("there are more than %d events", REQUEST_LIMIT);
    AUTO_FREE char *copy = xstrdup(item);
    vec_push(requests, (struct event_request){.in_group = in_group});
    TRY(error_wrap(fill_request(copy, vec_last(requests)), "-e %s", item));
    return name_uniquely(requests, item);
}

static struct error *add_group(char *members, request_list *requests) {
    char *modifiers = strchr(members, '}');
    if (!modifiers)
        return error_usage("the group {%s lacks its closing brace", members);
    *modifiers++ = '\0';
    for (size_t first = requests->count; members;) {
        AUTO_FREE char *item = xasprintf("%s%s", next_item(&members), modifiers);
        TRY(add_event(item, requests->count > first, requests));
    }
    return NULL;
}

struct error *event_spec_parse(const char *list, request_list *requests,
                               owned_text_list *tracepoints) {
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy; rest;) {
        char *item = next_item(&rest);
        if (*item == '{')
            TRY(add_group(item + 1, requests));
        else if (is_tracepoint(item))
            vec_push(tracepoints, xstrdup(item));
        else
            TRY(add_event(item, false, requests));
    }
    return NULL;
}
