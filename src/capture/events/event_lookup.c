#include "capture/events/event_lookup.h"

#include "base/text.h"
#include "capture/events/event_names.h"
#include "capture/events/pfm.h"

static const struct pmu *find_pmu(const pmu_list *pmus, const char *name) {
    vec_each (pmu, pmus)
        if (!strcmp(pmu->name, name))
            return pmu;
    return NULL;
}

static bool find_portable(const char *name, struct event_request *ret) {
    if (event_names_find(name, ret))
        return true;
    if (*name != 'r')
        return false;
    AUTO_FREE char *code = xasprintf("0x%s", name + (text_starts_with(name, "r0x") ? 3 : 1));
    uint64_t config;
    if (!text_to_u64(code, &config))
        return false;
    ret->attr.type = PERF_TYPE_RAW;
    ret->attr.config = config;
    return true;
}

/* Appends a copy of `event` that only `pmu` counts. */
static struct event_request *add_for_pmu(const pmu_list *pmus, const struct pmu *pmu,
                                         const struct event_request *event, request_list *ret) {
    struct event_request request = {.attr = event->attr, .whole_machine = pmu->is_shared};
    request.of_some_cores = pmu->is_core && pmu_list_cores(pmus) > 1;
    request.description = event->description ? xstrdup(event->description) : NULL;
    request.max_precise = pmu_max_precise(pmu);
    vec_each (cpu, &pmu->cpus)
        vec_push(&request.cpus, *cpu);
    vec_push(ret, request);
    return vec_last(ret);
}

/* A generic event names its PMU in the high half of its configuration, and a raw one by type. */
static void add_for_core(const pmu_list *pmus, const struct pmu *core,
                         const struct event_request *event, request_list *ret) {
    struct perf_event_attr *attr = &add_for_pmu(pmus, core, event, ret)->attr;
    if (pmu_list_cores(pmus) == 1)
        return;
    if (attr->type == PERF_TYPE_RAW)
        attr->type = core->type;
    else
        attr->config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
}

/* Takes `event`. */
static void add_everywhere(const pmu_list *pmus, struct event_request event, request_list *ret) {
    uint32_t type = event.attr.type;
    bool is_of_cores =
        type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
    if (!is_of_cores || !pmu_list_cores(pmus)) {
        vec_push(ret, event);
        return;
    }
    vec_each (pmu, pmus)
        if (pmu->is_core)
            add_for_core(pmus, pmu, &event, ret);
    free(event.description);
}

/* TERM=VALUE, or TERM alone for 1. */
static struct error *set_term(const struct pmu *pmu, const char *text,
                              struct perf_event_attr *attr) {
    AUTO_FREE char *term = xstrndup(text, strcspn(text, "="));
    const char *digits = text + strlen(term);
    uint64_t value = 1;
    if (!strcmp(digits, "=?")) /* sysfs leaves this one to the user */
        return NULL;
    if (*digits && !text_to_u64(digits + 1, &value))
        return error_usage("%s takes a number, not '%s'", term, digits + 1);
    return pmu_set_term(pmu, term, value, attr);
}

static struct error *set_terms(const struct pmu *pmu, const char *list,
                               struct perf_event_attr *attr) {
    AUTO(text_list_free) owned_text_list terms = {0};
    text_split(list, ",", &terms);
    vec_each (term, &terms)
        TRY(set_term(pmu, *term, attr));
    return NULL;
}

/* An event's name, or else one term. */
static struct error *set_event(const struct pmu *pmu, const char *name,
                               struct event_request *request) {
    AUTO_FREE char *meaning = pmu_event_terms(pmu, name);
    if (!meaning)
        return set_term(pmu, name, &request->attr);
    TRY(set_terms(pmu, meaning, &request->attr));
    return pmu_set_unit(pmu, name, request);
}

static struct error *add_by_terms(const pmu_list *pmus, const struct pmu *pmu,
                                  const owned_text_list *terms, request_list *ret) {
    struct event_request event = {0};
    if (pmu->is_core && terms->count == 1 && find_portable(terms->at[0], &event)) {
        add_for_core(pmus, pmu, &event, ret);
        free(event.description);
        return NULL;
    }
    event = (struct event_request){.attr.type = pmu->type};
    struct event_request *request = add_for_pmu(pmus, pmu, &event, ret);
    vec_each (term, terms)
        TRY(set_event(pmu, *term, request));
    return NULL;
}

/* The counts of all PMUs that have the event are summed, so they must be in one unit. */
static struct error *add_from_sysfs(const pmu_list *pmus, const char *name, request_list *ret) {
    size_t first = ret->count;
    vec_each (pmu, pmus) {
        AUTO_FREE char *meaning = pmu_event_terms(pmu, name);
        if (!meaning)
            continue;
        struct event_request *request =
            add_for_pmu(pmus, pmu, &(struct event_request){.attr.type = pmu->type}, ret);
        TRY(set_event(pmu, name, request));
        if (request->scale != ret->at[first].scale ||
            strcmp(request->unit, ret->at[first].unit) != 0)
            return error_usage("the PMUs count %s in different units; name one, as in %s/%s/", name,
                               pmu->name, name);
    }
    return NULL;
}

static struct error *unknown_event(const pmu_list *pmus, const char *name) {
    for (const struct event_name *known = event_names; known->name; known++)
        if (text_distance(known->name, name) <= 2)
            return error_usage("there is no event '%s'; did you mean %s?", name, known->name);
    return error_usage("there is no event '%s'%s; 'sonde list' shows those that there are", name,
                       pmu_list_cores(pmus) ? "" : " on this machine, which has no PMU");
}

/* libpfm's raw codes are those of the first core PMU, so they go to no other. */
static struct error *add_from_pfm(const pmu_list *pmus, const char *name, const char *masks,
                                  request_list *ret) {
    AUTO_FREE char *spelling = xasprintf("%s%s", name, masks);
    struct event_request event = {0};
    bool known;
    const char *fault = pfm_encode(spelling, &event, &known);
    if (fault && !known && !event_lookup_knows(pmus, name))
        return unknown_event(pmus, name);
    if (fault)
        return error_usage("%s has no such unit mask or modifier here (%s); 'sonde list events %s' "
                           "shows its masks",
                           name, fault, name);
    vec_each (pmu, pmus)
        if (pmu->type == event.attr.type) {
            add_for_pmu(pmus, pmu, &event, ret);
            free(event.description);
            return NULL;
        }
    vec_push(ret, event);
    return NULL;
}

struct error *event_lookup(const pmu_list *pmus, const char *name, const char *masks,
                           const owned_text_list *terms, request_list *ret) {
    const struct pmu *pmu = find_pmu(pmus, name);
    if (pmu && terms->count && !*masks)
        return add_by_terms(pmus, pmu, terms, ret);
    if (terms->count && event_lookup_knows(pmus, name))
        return error_usage("'%s' is no setting of %s; there are period, freq, name and precise=0",
                           terms->at[0], name);
    if (terms->count)
        return error_new("this machine has no PMU '%s'; 'sonde list' shows its events", name);

    struct event_request event = {0};
    size_t before = ret->count;
    if (!*masks && find_portable(name, &event))
        add_everywhere(pmus, event, ret);
    else if (!*masks)
        TRY(add_from_sysfs(pmus, name, ret));
    return ret->count > before ? NULL : add_from_pfm(pmus, name, masks, ret);
}

bool event_lookup_knows(const pmu_list *pmus, const char *name) {
    struct event_request event = {0};
    bool known = find_portable(name, &event);
    vec_each (pmu, pmus) {
        AUTO_FREE char *meaning = known ? NULL : pmu_event_terms(pmu, name);
        known |= meaning != NULL;
    }
    if (!known)
        pfm_encode(name, &event, &known);
    free(event.description);
    return known;
}
