#include "cli/options/filter_options.h"

#include <math.h>

#include "base/text.h"

#define AT(member) offsetof(struct filter_options, member)

const struct option_spec filter_option_specs[] = {
    {"event", 'e', OPTION_LIST, AT(events), "NAME,...", "only these events"},
    {"pid", 0, OPTION_LIST, AT(pids), "LIST", "only these processes, as in 120,300-310"},
    {"tid", 0, OPTION_LIST, AT(tids), "LIST", "only these threads"},
    {"comm", 0, OPTION_LIST, AT(comms), "GLOB,...", "only threads with these names"},
    {"rank", 0, OPTION_LIST, AT(ranks), "LIST", "only these MPI ranks"},
    {"cpu", 0, OPTION_LIST, AT(cpus), "LIST", "only these CPUs"},
    {"time", 0, OPTION_TEXT, AT(time), "FROM,TO",
     "only this part of the run, in seconds from its start or with a unit; either end may be left "
     "out, as in 500ms,"},
    {"idle", 0, OPTION_FLAG, AT(idle), NULL, "count the samples of idle CPUs too"},
    {"focus", 0, OPTION_LIST, AT(focus), "GLOB,...",
     "only stacks with one of these functions or libraries; percentages are of those"},
    {"exclude", 0, OPTION_LIST, AT(excluded), "GLOB,...", "only stacks with none of these"},
    {"image", 0, OPTION_LIST, AT(images), "GLOB,...",
     "only these programs and libraries; percentages stay those of the whole"},
    {"symbol", 0, OPTION_LIST, AT(symbols), "GLOB,...",
     "only these functions, or the stacks that pass through them"},
    {"threshold", 0, OPTION_REAL, AT(threshold), "PERCENT",
     "leave out rows below this share of every event"},
    {"limit", 'n', OPTION_UINT, AT(limit), "ROWS", "at most this many rows; 0 for all"},
    {0},
};

/* Splits at commas, but not within brackets or, for events, between the slashes of cpu/a,b/. */
static void split_names(const char *text, bool slashes_pair, owned_text_list *ret) {
    int depth = 0;
    bool in_slashes = false;
    for (const char *start = text, *at = text;; at++) {
        depth += (*at && strchr("<([", *at)) - (*at && strchr(">)]", *at));
        in_slashes ^= slashes_pair && *at == '/';
        if (*at && (*at != ',' || depth > 0 || in_slashes))
            continue;
        AUTO_FREE char *name = xstrndup(start, (size_t)(at - start));
        text_split(name, "", ret);
        if (!*at)
            return;
        start = at + 1;
    }
}

static struct error *add_names(const char *option, const text_list *texts, owned_text_list *ret) {
    vec_each (text, texts)
        split_names(*text, !strcmp(option, "event"), ret);
    return texts->count && !ret->count ? error_usage("--%s needs a name", option) : NULL;
}

static struct error *add_ranges(const char *option, const text_list *texts, range_list *ret) {
    vec_each (text, texts)
        TRY(error_wrap(filter_parse_ranges(*text, ret), "--%s", option));
    return NULL;
}

/* Empty text leaves `*ret` alone. */
static bool parse_moment(char *text, uint64_t *ret) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    if (!*text_trim(text))
        return true;
    char *unit;
    double value = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units) && unit != text && value >= 0; i++) {
        if (!strcasecmp(text_trim(unit), units[i].name)) {
            *ret = (uint64_t)fmin(round(value * units[i].ns), 0x1p63);
            return true;
        }
    }
    return false;
}

static struct error *set_time(const char *text, struct filter *filter) {
    AUTO_FREE char *copy = xstrdup(text);
    char *to = copy, *from = strsep(&to, ",");
    filter->has_time = true;
    filter->to_ns = UINT64_MAX;
    if (!to || !parse_moment(from, &filter->from_ns) || !parse_moment(to, &filter->to_ns))
        return error_usage("--time takes FROM,TO in seconds, such as 1.5,3 or 200ms, and not '%s'",
                           text);
    return filter->from_ns < filter->to_ns
               ? NULL
               : error_usage("--time %s must end after it starts", text);
}

struct error *filter_options_apply(const struct filter_options *options, struct filter *filter,
                                   struct view_options *view) {
    TRY(add_names("event", &options->events, &filter->events));
    TRY(add_names("comm", &options->comms, &filter->comms));
    TRY(add_names("image", &options->images, &filter->images));
    TRY(add_names("symbol", &options->symbols, &filter->symbols));
    TRY(add_names("focus", &options->focus, &filter->focus));
    TRY(add_names("exclude", &options->excluded, &filter->excluded));
    TRY(add_ranges("pid", &options->pids, &filter->pids));
    TRY(add_ranges("tid", &options->tids, &filter->tids));
    TRY(add_ranges("rank", &options->ranks, &filter->ranks));
    TRY(add_ranges("cpu", &options->cpus, &filter->cpus));
    if (options->time)
        TRY(set_time(options->time, filter));
    filter->with_idle = options->idle;
    if (options->threshold.value > 100)
        return error_usage("--threshold is a percentage, at most 100");
    view->has_threshold = options->threshold.given;
    view->threshold = options->threshold.value;
    view->has_limit = options->limit.given;
    view->limit = options->limit.value ? options->limit.value : SIZE_MAX;
    return NULL;
}
