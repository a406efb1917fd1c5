#include "analysis/code/findings_loops.h"

#include "analysis/code/advice.h"
#include "analysis/query/findings.h"

enum {
    HOT_PERCENT = 10,
    WARM_PERCENT = 1, /* below it, only code that the recording kept is read */
    LEAST_SAMPLES = 20,
    MOST_FINDINGS = 3,
    /* Bytes of code. More would hold up the summary. */
    LARGEST_FUNCTION = 128 << 10,
    WARM_BUDGET = 24 << 10, /* for the functions that are not hot */
};

struct examined {
    struct loops loops;
    struct diagnoses diagnoses;
};

/* What is wrong with one image as a whole. */
struct flaw {
    struct {
        image_id image;
        uint32_t issue;
    } key;
    struct tally time;
    double gain_percent;
    size_t count;         /* of its functions or loops */
    struct advice sample; /* the hottest of them; a function has no diagnosis */
};

struct search {
    struct code_profile code;
    VEC(struct examined) functions;
    MAP(struct flaw) flaws;
    VEC(struct advice) advice;
};

static void search_deinit(struct search *search) {
    vec_each (examined, &search->functions) {
        diagnoses_deinit(&examined->diagnoses);
        loops_deinit(&examined->loops);
    }
    vec_free(&search->functions);
    map_free(&search->flaws);
    vec_free(&search->advice);
    code_profile_deinit(&search->code);
}

static double percent_in(const struct code_profile *code, struct tally time) {
    return percent_of(time.weight, code->totals[code->time_column].weight);
}

static bool is_hot(const struct code_profile *code, struct tally time) {
    return time.samples >= LEAST_SAMPLES && percent_in(code, time) >= HOT_PERCENT;
}

/* An unoptimised build spreads its time over many small functions, and a loop that calls has little
 * of its own. So the user's own images are read further down. */
static void choose_functions(struct code_profile *code) {
    const struct dict *dict = code->run->dict;
    uint64_t budget = WARM_BUDGET;
    vec_each (function, &code->functions) {
        image_id image = dict_symbol_image(dict, function->symbol);
        uint64_t size = dict->symbols.at[function->symbol].size;
        bool hot = is_hot(code, function->self[code->time_column]);
        function->is_chosen =
            size <= (hot ? LARGEST_FUNCTION : budget) &&
            (percent_in(code, function->self[code->time_column]) >= WARM_PERCENT ||
             map_get(&dict->codes, function->symbol)) &&
            !build_is_runtime(dict, image) && (hot || !build_is_packaged(dict, image));
        budget -= function->is_chosen && !hot ? size : 0;
    }
    code_profile_prune(code);
}

static void add_flaw(struct search *search, enum issue issue, struct advice advice,
                     struct tally time, double gain_percent) {
    image_id image = dict_symbol_image(search->code.run->dict, advice.function->symbol);
    struct flaw *flaw = map_put(&search->flaws, image, issue);
    if (!flaw->count++)
        flaw->sample = advice;
    tally_add(&flaw->time, time);
    flaw->gain_percent += gain_percent;
}

static void examine(struct search *search, const struct hot_function *function,
                    struct examined *examined) {
    struct code_profile *code = &search->code;
    const struct dict *dict = code->run->dict;
    loops_init(&examined->loops, code, function);
    diagnoses_init(&examined->diagnoses, code, function, &examined->loops);
    struct advice advice = {code, function, &examined->diagnoses};
    struct tally self = function->self[code->time_column];
    if (examined->diagnoses.build.is_unoptimised &&
        !build_is_packaged(dict, dict_symbol_image(dict, function->symbol)))
        add_flaw(search, ISSUE_UNOPTIMISED, advice, self, percent_in(code, self));
    vec_each (diagnosis, &examined->diagnoses.all) {
        advice.diagnosis = diagnosis;
        if (diagnosis->causes[ISSUE_NARROW].count && !diagnosis->uses_intrinsics)
            add_flaw(search, ISSUE_NARROW, advice, diagnosis->time, diagnosis->gain_percent);
        if (diagnosis->issues.count && is_hot(code, diagnosis->time))
            vec_push(&search->advice, advice);
    }
}

static void add_build_finding(const struct code_profile *code, const struct flaw *flaw,
                              struct report *report) {
    const struct dict *dict = code->run->dict;
    const struct diagnoses *diagnoses = flaw->sample.diagnoses;
    const char *image = dict_image_name(dict, flaw->key.image);
    bool is_narrow = flaw->key.issue == ISSUE_NARROW;
    AUTO(buffer_deinit) struct buffer message = {0};
    if (is_narrow)
        buffer_printf(&message, "%s uses vectors of %u bits on a processor that has %u. ", image,
                      flaw->sample.diagnosis->turn.vectors.bits, diagnoses->machine_bits);
    else
        buffer_printf(&message, "Hot code in %s was built without optimisation. ", image);
    advice_write_rebuild(&diagnoses->build, flaw->key.issue, &message);
    findings_add(
        report, issue_name(flaw->key.issue), buffer_string(&message),
        "%.1f %% of %s is in %zu such %s%s, as in %s%s. Rebuilding saves at most %.1f %% of "
        "the CPU time.",
        percent_in(code, flaw->time),
        dict_event_name(dict, code->run->events.at[code->time_column]), flaw->count,
        is_narrow ? "loop" : "function", flaw->count == 1 ? "" : "s",
        dict_symbol_name(dict, flaw->sample.function->symbol),
        is_narrow                ? " (--view loops)"
        : diagnoses->build.level ? ", whose flags say so"
                                 : ", which keeps every variable in memory",
        flaw->gain_percent);
}

static void add_loop_findings(struct search *search, struct report *report) {
    size_t found = 0;
    vec_sort(&search->advice, advice_compare);
    vec_each (advice, &search->advice) {
        enum issue issue = advice->diagnosis->issues.at[0];
        image_id image = dict_symbol_image(search->code.run->dict, advice->function->symbol);
        if (map_get(&search->flaws, image, issue) || found++ >= MOST_FINDINGS)
            continue;
        AUTO(buffer_deinit) struct buffer message = {0}, evidence = {0};
        advice_write_message(advice, &message);
        advice_write_evidence(advice, &evidence);
        findings_add(report, issue_name(issue), buffer_string(&message), "%s See --view loops.",
                     buffer_string(&evidence));
    }
}

struct error *findings_add_loops(struct run *run, const struct view_options *options,
                                 struct report *report) {
    AUTO(search_deinit) struct search search = {0};
    struct code_profile *code = &search.code;
    if (!options->disassembler)
        return NULL;
    TRY(code_profile_init(code, run));
    if (!code->has_time)
        return NULL;
    choose_functions(code);
    code_profile_fetch(code, options->disassembler);
    /* The view "loops" says why, to whoever asks for it. */
    error_destroy(code_profile_decode(code, options->disassembler));
    code_profile_name_callees(code, options->disassembler);
    vec_extend(&search.functions, code->functions.count);
    for (size_t i = 0; i < code->functions.count; i++)
        examine(&search, &code->functions.at[i], &search.functions.at[i]);
    vec_each (flaw, &search.flaws)
        if (is_hot(code, flaw->time))
            add_build_finding(code, flaw, report);
    add_loop_findings(&search, report);
    return NULL;
}
