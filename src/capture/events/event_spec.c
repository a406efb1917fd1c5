#include "capture/events/event_spec.h"

#include <ctype.h>

#include "base/text.h"
#include "capture/events/event_lookup.h"

#define MODIFIERS "ukhpPSDHGI"

enum {
    SPEC_LIMIT = 1024,
    /* The masks that OProfile's architectural cache events always have. */
    LLC_MISSES_MASK = 0x41,
    LLC_REFS_MASK = 0x4f,
};

/* One event's spelling, taken apart. */
struct spec {
    const char *name, *label;
    struct buffer masks, modifiers;
    owned_text_list terms;    /* those that choose the event */
    struct event_request how; /* the rate and levels */
    bool is_imprecise;
};

static void spec_deinit(struct spec *spec) {
    buffer_deinit(&spec->masks);
    buffer_deinit(&spec->modifiers);
    text_list_free(&spec->terms);
}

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

static struct error *read_terms(char *terms, struct spec *spec) {
    while (terms) {
        char *term = text_trim(strsep(&terms, ","));
        bool is_frequency = text_starts_with(term, "freq=");
        uint64_t number;
        if (text_starts_with(term, "name=")) {
            spec->label = term + strlen("name=");
        } else if (!strcmp(term, "precise=0")) {
            spec->is_imprecise = true;
        } else if (is_frequency || text_starts_with(term, "period=")) {
            if (!text_to_u64(strchr(term, '=') + 1, &number) || !number || number > INT64_MAX)
                return error_usage("a period or frequency is a whole number above 0");
            spec->how.attr.freq = is_frequency;
            spec->how.attr.sample_period = number;
        } else if (*term) {
            vec_push(&spec->terms, xstrdup(term));
        }
    }
    return NULL;
}

static void choose_levels(struct event_request *how, bool kernel, bool user, bool hypervisor) {
    how->levels_chosen = true;
    how->attr.exclude_kernel = !kernel;
    how->attr.exclude_user = !user;
    how->attr.exclude_hv = !hypervisor;
}

static void read_oprofile_mask(const char *mask, struct spec *spec) {
    uint64_t number;
    if (!text_to_u64(mask, &number)) {
        buffer_printf(&spec->masks, ":%s", mask);
        return;
    }
    spec->how.unit_mask = (uint32_t)number;
    bool is_usual = !number || (number == LLC_MISSES_MASK && !strcmp(spec->name, "LLC_MISSES")) ||
                    (number == LLC_REFS_MASK && !strcmp(spec->name, "LLC_REFS"));
    if (!is_usual)
        buffer_printf(&spec->masks, ":0x%x", spec->how.unit_mask);
}

/* COUNT[:MASK[:KERNEL[:USER]]] */
static struct error *read_oprofile_fields(char *fields, struct spec *spec) {
    uint64_t count, kernel = 1, user = 1;
    bool valid = text_to_u64(strsep(&fields, ":"), &count) && count <= INT64_MAX;
    spec->how.attr.sample_period = count;
    if (fields)
        read_oprofile_mask(strsep(&fields, ":"), spec);
    if (fields)
        valid &= text_to_u64(strsep(&fields, ":"), &kernel);
    if (fields)
        valid &= text_to_u64(strsep(&fields, ":"), &user);
    if (!valid || fields || kernel > 1 || user > 1 || !(kernel || user))
        return error_usage("OProfile's form is NAME:COUNT[:MASK[:KERNEL[:USER]]], where KERNEL and "
                           "USER are 0 or 1, and not both 0");
    if (!kernel || !user)
        choose_levels(&spec->how, kernel, user, false);
    return NULL;
}

static bool are_modifiers(const char *text) {
    return !text[strspn(text, MODIFIERS)];
}

static struct error *read_suffixes(char *suffixes, struct spec *spec) {
    if (suffixes && isdigit((unsigned char)*suffixes))
        return read_oprofile_fields(suffixes, spec);
    while (suffixes) {
        const char *part = strsep(&suffixes, ":");
        if (are_modifiers(part))
            buffer_text(&spec->modifiers, part);
        else
            buffer_printf(&spec->masks, ":%s", part);
    }
    return NULL;
}

/* The colon that ends a name; libpfm's PMU::NAME has two within it. */
static char *name_end(char *item) {
    char *end = item + strcspn(item, ":/");
    return text_starts_with(end, "::") ? end + 2 + strcspn(end + 2, ":/") : end;
}

static struct error *take_apart(char *item, struct spec *spec) {
    char *after = item, *before = strsep(&after, "/"), *terms = strsep(&after, "/");
    if (terms && !after)
        return error_usage("its settings lack their closing slash");
    char *end = name_end(before), *suffixes = *end ? end + 1 : NULL;
    *end = '\0';
    spec->name = before;
    TRY(read_suffixes(suffixes, spec));
    TRY(read_terms(terms, spec));
    return read_suffixes(after, spec);
}

static void apply_modifiers(const char *letters, struct event_request *request) {
    struct perf_event_attr *attr = &request->attr;
    if (strpbrk(letters, "ukh"))
        choose_levels(request, strchr(letters, 'k'), strchr(letters, 'u'), strchr(letters, 'h'));
    attr->exclude_guest = strchr(letters, 'H') && !strchr(letters, 'G');
    attr->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
    attr->exclude_idle = strchr(letters, 'I') != NULL;
    for (; *letters; letters++)
        attr->precise_ip = MIN(attr->precise_ip + (*letters == 'p'), 3);
}

static void apply_role(const char *letters, bool is_member, struct event_request *request) {
    request->read_by_leader = is_member && strchr(letters, 'S');
    request->attr.pinned = !is_member && strchr(letters, 'D');
    if (!is_member && strchr(letters, 'S')) {
        request->attr.sample_type |= PERF_SAMPLE_READ;
        request->attr.read_format |= PERF_FORMAT_GROUP;
    }
}

/* The spelling without the rate. */
static char *shown_name(struct spec *spec) {
    if (spec->label && *spec->label)
        return xstrdup(spec->label);
    AUTO(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "%s%s", spec->name,
                  spec->how.unit_mask ? "" : buffer_string(&spec->masks));
    vec_each (term, &spec->terms)
        buffer_printf(&name, "%c%s", term == spec->terms.at ? '/' : ',', *term);
    if (spec->terms.count || spec->modifiers.count)
        buffer_printf(&name, "%c%s", spec->terms.count ? '/' : ':',
                      buffer_string(&spec->modifiers));
    return xstrdup(buffer_string(&name));
}

static bool has_name(const request_list *requests, const char *name) {
    vec_each (request, requests)
        if (!strcmp(request->name, name))
            return true;
    return false;
}

/* The requests after the first are for other CPUs or PMUs. Those of a hybrid processor count as
 * members, so that each CPU's group is led by the first request that exists on it. */
static void complete(struct spec *spec, const char *name, bool is_member, request_list *found) {
    vec_each (request, found) {
        request->name = xstrdup(name);
        request->in_group = is_member || (request != found->at && !request->whole_machine);
        request->unit_mask = spec->how.unit_mask;
        request->max_precise = spec->is_imprecise ? 0 : request->max_precise;
        request->attr.freq = spec->how.attr.freq;
        request->attr.sample_period = spec->how.attr.sample_period;
        if (spec->how.levels_chosen)
            choose_levels(request, !spec->how.attr.exclude_kernel, !spec->how.attr.exclude_user,
                          false);
        apply_modifiers(buffer_string(&spec->modifiers), request);
        apply_role(buffer_string(&spec->modifiers), is_member, request);
    }
}

static struct error *add_event(const char *item, const pmu_list *pmus, bool is_member,
                               request_list *requests) {
    AUTO_FREE char *copy = xstrdup(item);
    AUTO(spec_deinit) struct spec spec = {0};
    AUTO(request_list_free) request_list found = {0};
    TRY(error_wrap(take_apart(copy, &spec), "-e %s", item));
    TRY(event_lookup(pmus, spec.name, buffer_string(&spec.masks), &spec.terms, &found));
    if (requests->count + found.count > REQUEST_LIMIT)
        return error_usage("there are more than %d events", REQUEST_LIMIT);
    /* Two events of one name would be shown as one, so a repeat keeps its full spelling. */
    AUTO_FREE char *name = shown_name(&spec);
    if (has_name(requests, name) && has_name(requests, item))
        return error_usage("the event %s is named twice", item);
    complete(&spec, has_name(requests, name) ? item : name, is_member, &found);
    vec_each (request, &found)
        vec_push(requests, *request);
    found.count = 0;
    return NULL;
}

static struct error *add_group(char *members, const pmu_list *pmus, request_list *requests) {
    char *modifiers = strchr(members, '}');
    if (!modifiers)
        return error_usage("the group {%s lacks its closing brace", members);
    *modifiers++ = '\0';
    modifiers += *modifiers == ':';
    if (!are_modifiers(modifiers))
        return error_usage("a group's modifiers are letters of " MODIFIERS ", not '%s'", modifiers);
    for (size_t first = requests->count; members;) {
        AUTO_FREE char *item =
            xasprintf("%s%s%s", next_item(&members), *modifiers ? ":" : "", modifiers);
        TRY(add_event(item, pmus, requests->count > first, requests));
    }
    return NULL;
}

static bool is_tracepoint(const char *item, const pmu_list *pmus) {
    AUTO_FREE char *group = xstrndup(item, strcspn(item, ":/"));
    const char *name = item + strlen(group);
    return *name++ == ':' && *name != ':' && !isdigit((unsigned char)*name) &&
           !isupper((unsigned char)*group) && !are_modifiers(name) &&
           !event_lookup_knows(pmus, group);
}

struct error *event_spec_parse(const char *list, const pmu_list *pmus, request_list *requests,
                               owned_text_list *tracepoints) {
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy; rest;) {
        char *item = next_item(&rest);
        if (!*item || strlen(item) > SPEC_LIMIT)
            return error_usage("each event in a list has 1 to %d characters", SPEC_LIMIT);
        if (*item == '{')
            TRY(add_group(item + 1, pmus, requests));
        else if (is_tracepoint(item, pmus))
            vec_push(tracepoints, xstrdup(item));
        else
            TRY(add_event(item, pmus, false, requests));
    }
    return NULL;
}

struct error *event_spec_parse_here(const text_list *lists, request_list *requests,
                                    owned_text_list *tracepoints) {
    AUTO(pmu_list_free) pmu_list pmus = {0};
    pmu_list_load(PMU_ROOT, &pmus);
    vec_each (list, lists)
        TRY(event_spec_parse(*list, &pmus, requests, tracepoints));
    return NULL;
}
