#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/oprofile_specs.h"
#include "cli/output_stream.h"
#include "oprofile/opreport.h"
#include "oprofile/oprofile_options.h"
#include "store/output_check.h"

struct arguments {
    struct opreport_layout layout;
    struct oprofile_options common;
    bool symbols, full_paths;
    const char *output;
    text_list sort;
};

#define SORT_KEYS "sample,image,app-name,symbol,debug,vma"

static struct error *narrow(const struct arguments *arguments, struct op_choice *choice) {
    TRY(oprofile_narrow(&arguments->common, choice));
    choice->full_paths = arguments->full_paths;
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
        (layout->places || layout->accumulated || layout->addresses ||
         arguments->common.included.count || arguments->common.excluded.count || is_difference))
        return error_usage("-g, -a, -w, -i, -e and differences need --symbols (-l)");
    if (arguments->symbols && layout->global_percent && !layout->details && !layout->calls)
        return error_usage("--global-percent means nothing with --symbols alone");
    TRY(oprofile_threshold(&arguments->common, &layout->threshold));
    return oprofile_find_words(&arguments->sort, "--sort", SORT_KEYS, &layout->sort);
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
    struct output_stream output;
    TRY(output_stream_open(&output, arguments->output, &out.stream));
    if (!arguments->layout.no_header)
        opreport_header(profile, &out);
    (arguments->symbols ? opreport_symbols : opreport_images)(profile, &arguments->layout, &out);
    buffer_flush(&out);
    return output_stream_close(&output, NULL);
}

static struct error *report(struct arguments *arguments, const text_list *words,
                            struct oprofile_input *inputs) {
    AUTO(op_profile_deinit) struct op_profile profile = {0};
    size_t count;
    TRY(specify(words, inputs, &count));
    TRY(check(arguments, count == 2));
    for (size_t i = 0; i < count; i++) {
        TRY(narrow(arguments, &inputs[i].choice));
        TRY(oprofile_input_open(&inputs[i], arguments->common.session_dir,
                                arguments->layout.places ? DETAIL_CODE : DETAIL_STACKS,
                                &message_console));
        TRY(output_check_input(arguments->output, inputs[i].path));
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
    {"sort", 's', OPTION_LIST, AT(sort), "KEY,...", "sort by " SORT_KEYS},
    {"reverse-sort", 'r', OPTION_FLAG, AT(layout.reverse), NULL, "reverse the order"},
    {"long-filenames", 'f', OPTION_FLAG, AT(full_paths), NULL, "show whole paths"},
    {"no-header", 'n', OPTION_FLAG, AT(layout.no_header), NULL, "print only the rows"},
    {"global-percent", '%', OPTION_FLAG, AT(layout.global_percent), NULL,
     "make every percentage one of the whole"},
    {"output-file", 'o', OPTION_TEXT, AT(output), "FILE", "write here"},
    {0},
};

const struct command cmd_opreport = {
    .name = "opreport",
    .family = FAMILY_OPROFILE,
    .summary = "show what operf recorded, in OProfile's layout",
    .operands = "[SPECIFICATION...] [{ OLD } { NEW }]",
    .examples = "opreport -l\nopreport -c event:LLC_MISSES image:httpd\n"
                "opreport -l { session:previous } { }",
    .options = (const struct option_group[]){{"Options", specs, 0},
                                             {"Profile", oprofile_option_specs, AT(common)},
                                             {0}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
