#include "capture/events/pmu.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/events/cpus.h"

/* Names with a dot are "." and "..", or an event's .scale and .unit. */
static void list_folder(const char *path, owned_text_list *ret) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (!strchr(entries[i]->d_name, '.'))
            vec_push(ret, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
}

void pmu_list_load(const char *root, pmu_list *ret) {
    AUTO(text_list_free) owned_text_list names = {0};
    list_folder(root, &names);
    vec_each (name, &names) {
        struct pmu pmu = {xstrdup(*name), xasprintf("%s/%s", root, *name)};
        AUTO_FREE char *type = xasprintf("%s/type", pmu.path);
        AUTO_FREE char *cores = file_text("%s/cpus", pmu.path);
        AUTO_FREE char *readers = file_text("%s/cpumask", pmu.path);
        pmu.type = (uint32_t)file_number(type, PERF_TYPE_MAX);
        pmu.is_core = cores || !strcmp(*name, "cpu");
        pmu.is_shared = readers && !pmu.is_core;
        if (cores || readers)
            cpus_parse(cores ? cores : readers, &pmu.cpus);
        vec_push(ret, pmu);
    }
}

void pmu_list_free(pmu_list *pmus) {
    vec_each (pmu, pmus) {
        free(pmu->name);
        free(pmu->path);
        vec_free(&pmu->cpus);
    }
    vec_free(pmus);
}

size_t pmu_list_cores(const pmu_list *pmus) {
    size_t count = 0;
    vec_each (pmu, pmus)
        count += pmu->is_core;
    return count;
}

void pmu_events(const struct pmu *pmu, owned_text_list *ret) {
    AUTO_FREE char *path = xasprintf("%s/events", pmu->path);
    list_folder(path, ret);
}

/* The text of the event's file, or of the one beside it that has this suffix. */
static char *event_file(const struct pmu *pmu, const char *name, const char *suffix) {
    AUTO(text_list_free) owned_text_list names = {0};
    pmu_events(pmu, &names);
    vec_each (known, &names)
        if (!strcasecmp(*known, name))
            return file_text("%s/events/%s%s", pmu->path, *known, suffix);
    return NULL;
}

char *pmu_event_terms(const struct pmu *pmu, const char *name) {
    return event_file(pmu, name, "");
}

struct error *pmu_set_unit(const struct pmu *pmu, const char *name, struct event_request *request) {
    AUTO_FREE char *scale = event_file(pmu, name, ".scale");
    AUTO_FREE char *unit = event_file(pmu, name, ".unit");
    if (!scale && !unit)
        return NULL;
    request->scale = 1;
    if (scale && !(text_to_double(scale, &request->scale) && request->scale > 0))
        return error_new("%s/events/%s.scale holds '%s', which is no scale", pmu->path, name,
                         scale);
    (void)snprintf(request->unit, sizeof request->unit, "%s", unit && *unit ? unit : "events");
    return NULL;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name) {
    if (!strcmp(name, "config"))
        return &attr->config;
    return !strcmp(name, "config1")   ? &attr->config1
           : !strcmp(name, "config2") ? &attr->config2
                                      : NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const char *term) {
    AUTO_FREE char *path = xasprintf("%s/format", pmu->path);
    AUTO(text_list_free) owned_text_list terms = {0};
    AUTO(buffer_deinit) struct buffer list = {0};
    list_folder(path, &terms);
    vec_each (known, &terms)
        buffer_printf(&list, "%s, ", *known);
    return error_usage("%s has no event or term '%s'; its terms are %speriod, freq and name",
                       pmu->name, term, buffer_string(&list));
}

/* A format reads "config:0-7,32-35": the value's bits go to those places, lowest first. */
struct error *pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value,
                           struct perf_event_attr *attr) {
    __u64 *word = config_word(attr, term);
    if (word) {
        *word = value;
        return NULL;
    }
    AUTO_FREE char *format = file_text("%s/format/%s", pmu->path, term);
    AUTO(vec_free) u32_list bits = {0};
    char *places = format;
    word = format ? config_word(attr, strsep(&places, ":")) : NULL;
    if (!word || !places || !cpus_parse(places, &bits) || *vec_last(&bits) >= 64)
        return unknown_term(pmu, term);
    if (bits.count < 64 && value >> bits.count)
        return error_usage("%s=0x%" PRIx64 " does not fit its %zu bits", term, value, bits.count);
    for (size_t i = 0; i < bits.count; i++)
        *word = (*word & ~(1ULL << bits.at[i])) | (value >> i & 1) << bits.at[i];
    return NULL;
}

unsigned pmu_max_precise(const struct pmu *pmu) {
    AUTO_FREE char *path = xasprintf("%s/caps/max_precise", pmu->path);
    return (unsigned)file_number(path, 0);
}
