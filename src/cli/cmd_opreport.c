#include "base/text.h"
#include "cli/command.h"
#include "cli/oprofile_options.h"
#include "cli/output_stream.h"
#include "output/opreport.h"

struct arguments {
    struct opreport_layout layout;
    bool symbols, only_applications, full_paths;
    const char *threshold, *output, *session_dir;
    text_list sort, merge, included, excluded;
    unsigned demangling;
};

enum {
    DEMANGLE_NONE = 2,
};

/* Appends the place in `names` of each word of the lists. */
static struct error *find_words(const text_list *lists, const char *option, const char *names,
                                u32_list *ret) {
    AUTO(text_list_free) owned_text_list known = {0}, words = {0};
    text_split(names, ",", &known);
    vec_each (list, lists)
        text_split(*list, ",", &words);
    vec_each (word, &words) {
        uint32_t index = 0;
        while (index < known.count && strcmp(known.at[index], *word) != 0)
            index++;
        if (index == known.count)
            return error_usage("%s takes %s, not '%s'", option, names, *word);
        vec_push(ret, index);
    }
    return NULL;
}

#define SORT_KEYS "sample,image,app-name,symbol,debug,vma"
#define MERGES "lib,cpu,tid,tgid,unitmask,all"

static struct error *narrow(const struct arguments *arguments, struct op_choice *choice) {
    bool unused, all = false;
    bool *merges[] = {&choice->merge_libraries,
                      &choice->merge_cpus,
                      &choice->merge_threads,
                      &choice->merge_processes,
                      &unused,
                      &all};
    AUTO(vec_free) u32_list chosen = {0};
    TRY(find_words(&arguments->merge, "--merge", MERGES, &chosen));
    vec_each (merge, &chosen)
        *merges[*merge] = true;
    for (size_t i = 0; all && i < COUNT_OF(merges); i++)
        *merges[i] = true;
    vec_each (list, &arguments->included)
        text_split(*list, ",", &choice->symbols);
    vec_each (list, &arguments->excluded)
        text_split(*list, ",", &choice->excluded_symbols);
    choice->only_applications = arguments->only_applications;
    choice->full_paths = arguments->full_paths;
    choice->raw_names = arguments->demangling == DEMANGLE_NONE;
    choice->with_addresses = arguments->layout.details;
    choice->with_calls = arguments->layout.calls;
    return NULL;
}

/* Words outside braces go to both inputs. `*count` is 2 for `{ OLD } { NEW }`, else 1. */
static struct error *specify(const text_list *words, struct oprofile_input *inputs, size_t *count) {
    size_t opened = 0, closed = 0;
    vec_each (word, words) {
        opened += !strcmp(*word, "{");
        closed += !strcmp(*word, "}");
        if (opened > 2 || closed > opened || opened > closed + 1)
            break;
        for (size_t i = 0; i < 2 && strcmp(*word, "{") != 0 && strcmp(*word, "}") != 0; i++)
            if (opened == closed || i == closed)
                TRY(oprofile_input_specify(&inputs[i], *word));
    }
    *count = opened ? 2 : 1;
    return opened == closed && (opened == 0 || opened == 2)
               ? NULL
               : error_usage(
                     "a difference is written { OLD } { NEW }, with spaces around the braces");
}

static struct error *check(struct arguments *arguments, bool is_difference) {
    struct opreport_layout *layout = &arguments->layout;
    layout->addresses |= layout->details;
    arguments->symbols |= layout->details || layout->calls;
    if (layout->calls && layout->details)
        return error_usage("--callgraph does not go with --details");
    if (is_difference && (layout->calls || layout->details))
        return error_usage("a difference goes with neither --callgraph nor --details");
    if (!arguments->symbols &&
        (layout->places || layout->accumulated || layout->addresses || arguments->included.count ||
         arguments->excluded.count || is_difference))
        return error_usage("-g, -a, -w, -i, -e and differences need --symbols (-l)");
    if (arguments->symbols && layout->global_percent && !layout->details && !layout->calls)
        return error_usage("--global-percent means nothing with --symbols alone");
    const char *threshold = arguments->threshold ? arguments->threshold : "0";
    AUTO_FREE char *number =
        xstrndup(threshold, strlen(threshold) - text_ends_with(threshold, "%"));
    if (!text_to_double(number, &layout->threshold) || layout->threshold < 0 ||
        layout->threshold > 100)
        return error_usage("--threshold takes a percentage from 0 to 100, not '%s'", threshold);
    return find_words(&arguments->sort, "--sort", SORT_KEYS, &layout->sort);
}

static bool columns_pair_up(const struct op_profile *profile) {
    size_t half = profile->order.count / 2;
    for (size_t i = 0; i < half; i++) {
        const struct op_column *before = &profile->columns.at[profile->order.at[i]];
        const struct op_column *after = &profile->columns.at[profile->order.at[half + i]];
        if (before->key.run || !after->key.run ||
            strcmp(dict_event_name(before->dict, before->key.event),
                   dict_event_name(after->dict, after->key.event)) != 0)
            return false;
    }
    return 2 * half == profile->order.count;
}

static struct error *print(const struct arguments *arguments, const struct op_profile *profile) {
    if (!profile->rows.count)
        return error_new("no samples match the profile specification");
    if (profile->run_count > 1 && !columns_pair_up(profile))
        return error_new("the two profiles have different events or columns; choose with event: "
                         "or --merge");
    AUTO(buffer_deinit) struct buffer out = {.stream = stdout};
    TRY(output_stream_open(arguments->output, &out.stream));
    if (!arguments->layout.no_header)
        opreport_header(profile, &out);
    (arguments->symbols ? opreport_symbols : opreport_images)(profile, &arguments->layout, &out);
    buffer_flush(&out);
    return output_stream_close(arguments->output, out.stream);
}

static struct error *report(struct arguments *arguments, const text_list *words,
                            struct oprofile_input *inputs) {
    AUTO(op_profile_deinit) struct op_profile profile = {0};
    size_t count;
    TRY(specify(words, inputs, &count));
    TRY(check(arguments, count == 2));
    for (size_t i = 0; i < count; i++) {
        TRY(narrow(arguments, &inputs[i].choice));
        TRY(oprofile_input_open(&inputs[i], arguments->session_dir,
                                arguments->layout.places ? DETAIL_CODE : DETAIL_STACKS));
        TRY(op_profile_add(&profile, inputs[i].run, &inputs[i].choice));
    }
    return print(arguments, &profile);
}

static struct error *run(struct invocation *invocation) {
    struct arguments *arguments = invocation->arguments;
    struct oprofile_input inputs[2] = {0};
    struct error *error = report(arguments, &invocation->operands, inputs);
    oprofile_input_deinit(&inputs[0]);
    oprofile_input_deinit(&inputs[1]);
    vec_free(&arguments->layout.sort);
    return error;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"symbols", 'l', OPTION_FLAG, AT(symbols), NULL, "list symbols, not images"},
    {"details", 'd', OPTION_FLAG, AT(layout.details), NULL, "and each sampled address"},
    {"callgraph", 'c', OPTION_FLAG, AT(layout.calls), NULL, "and their callers and callees"},
    {"debug-info", 'g', OPTION_FLAG, AT(layout.places), NULL, "show source files and lines"},
    {"show-address", 'w', OPTION_FLAG, AT(layout.addresses), NULL, "show addresses"},
    {"accumulated", 'a', OPTION_FLAG, AT(layout.accumulated), NULL, "show running sums"},
    {"threshold", 't', OPTION_TEXT, AT(threshold), "PERCENT", "leave out smaller rows"},
    {"sort", 's', OPTION_LIST, AT(sort), "KEY,...", "sort by " SORT_KEYS},
    {"reverse-sort", 'r', OPTION_FLAG, AT(layout.reverse), NULL, "reverse the order"},
    {"merge", 'm', OPTION_LIST, AT(merge), "WHAT,...", "add up over " MERGES},
    {"exclude-dependent", 'x', OPTION_FLAG, AT(only_applications), NULL,
     "leave out libraries and the kernel"},
    {"include-symbols", 'i', OPTION_LIST, AT(included), "NAME,...", "only these symbols"},
    {"exclude-symbols", 'e', OPTION_LIST, AT(excluded), "NAME,...", "all but these symbols"},
    {"long-filenames", 'f', OPTION_FLAG, AT(full_paths), NULL, "show whole paths"},
    {"no-header", 'n', OPTION_FLAG, AT(layout.no_header), NULL, "print only the rows"},
    {"global-percent", '%', OPTION_FLAG, AT(layout.global_percent), NULL,
     "make every percentage one of the whole"},
    {"demangle", 'D', OPTION_CHOICE, AT(demangling), "normal|smart|none", "how to show C++ names"},
    {"output-file", 'o', OPTION_TEXT, AT(output), "FILE", "write here"},
    {"session-dir", 0, OPTION_TEXT, AT(session_dir), "DIR", "instead of ./oprofile_data"},
    {0},
};

const struct command cmd_opreport = {
    .name = "opreport",
    .family = FAMILY_OPROFILE,
    .summary = "show what operf recorded, in OProfile's layout",
    .operands = "[SPECIFICATION...] [{ OLD } { NEW }]",
    .examples = "opreport -l\nopreport -c event:LLC_MISSES image:httpd\n"
                "opreport -l { session:previous } { }",
    .options = (const struct option_group[]){{"Options", specs, 0}, {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
