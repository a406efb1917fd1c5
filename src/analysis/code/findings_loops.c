#include "analysis/code/findings_loops.h"

#include "analysis/categories/cpu_time.h"
#include "analysis/code/loops.h"
#include "analysis/query/findings.h"
#include "analysis/table/ranking.h"
#include "base/text.h"

enum {
    HOT_PERCENT = 10,
    LEAST_SAMPLES = 20,
    MOST_FINDINGS = 3,
    LARGEST_FUNCTION = 128 << 10, /* bytes; a larger one would hold up the summary */
    SCALAR_VECTOR_PERCENT = 25,   /* as when products are vectors, and are summed one by one */
};

static bool is_hot(const struct code_profile *code, const struct tally *tallies, size_t column) {
    return tallies[column].samples >= LEAST_SAMPLES &&
           code_profile_percent(code, tallies, column) >= HOT_PERCENT;
}

/* Nobody rebuilds the C library or the vDSO to profile their own program. */
static bool is_candidate(const struct code_profile *code, const struct hot_function *function,
                         size_t column) {
    const struct dict *dict = code->run->dict;
    const char *image = dict_image_name(dict, dict_symbol_image(dict, function->symbol));
    return is_hot(code, function->self, column) &&
           dict->symbols.at[function->symbol].size <= LARGEST_FUNCTION &&
           !text_matches("libc[.-]*so*", image) && !text_matches("ld-*.so*", image) &&
           *image != '[';
}

static bool is_packaged(const struct dict *dict, symbol_id function) {
    const char *path = dict_text(dict, dict->images.at[dict_symbol_image(dict, function)].path);
    return text_starts_with(path, "/lib") ||
           (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/"));
}

/* A loop that waits or switches is control, and no vector unit would help it. So, as a rule, is an
 * integer loop that calls, has no array, or is in a distribution's code, such as MPI's polling. */
static bool is_scalar(const struct loop *loop, bool packaged) {
    return loop->is_innermost && !loop->is_guessed && !loop->vectors.waits &&
           loop_vector_percent(loop) < SCALAR_VECTOR_PERCENT &&
           (loop->vectors.scalar_float ||
            (loop->vectors.uses_pointers && !loop->has_call && !packaged));
}

static void add_finding(const struct code_profile *code, const struct hot_function *function,
                        const struct loop *loop, size_t column, struct report *report) {
    const struct dict *dict = code->run->dict;
    const char *advice =
        loop->has_call ? "It calls a function, which keeps compilers from vectorising it."
        : loop->vectors.scalar_float
            ? "If its turns are independent, try -O3 -march=native, restrict on its pointers, and "
              "for a sum `#pragma omp simd reduction` or -ffast-math."
            : "If its turns are independent, try -O3 -march=native and restrict on its pointers.";
    AUTO_FREE char *place = loop_place(dict, loop);
    AUTO_FREE char *message =
        xasprintf("A hot loop in %s is %sscalar. %s", dict_symbol_name(dict, function->symbol),
                  loop->vectors.vector ? "mostly " : "", advice);
    findings_add(report, "scalar_loop", message,
                 "%s has %.1f %% of %s; vector instructions are %u of the %u that do arithmetic "
                 "(--view loops).",
                 place, code_profile_percent(code, loop->self, column),
                 dict_event_name(dict, code->run->events.at[column]), loop->vectors.vector,
                 vector_use_arithmetic(&loop->vectors));
}

struct error *findings_add_loops(struct run *run, const struct view_options *options,
                                 struct report *report) {
    event_id event = cpu_time_event(run);
    if (!options->disassembler || event == NO_EVENT || !cpu_time_is_measured_by(run->dict, event))
        return NULL;
    AUTO(code_profile_deinit) struct code_profile code = {0};
    TRY(code_profile_init(&code, run));
    size_t column = 0;
    while (run->events.at[column] != event)
        column++;
    vec_each (function, &code.functions)
        function->is_chosen = is_candidate(&code, function, column);
    code_profile_prune(&code);
    code_profile_fetch(&code, options->disassembler);
    /* The view "loops" says why, to whoever asks for it. */
    error_destroy(code_profile_decode(&code, options->disassembler));

    size_t found = 0;
    vec_each (function, &code.functions) {
        AUTO(loops_deinit) struct loops loops;
        loops_init(&loops, &code, function);
        AUTO(vec_free) ranking order = {0};
        vec_each (loop, &loops.all)
            if (is_hot(&code, loop->self, column) &&
                is_scalar(loop, is_packaged(run->dict, function->symbol)))
                vec_push(&order, (struct ranked){(double)loop->self[column].weight,
                                                 (uint32_t)(loop - loops.all.at)});
        ranking_sort(&order);
        for (size_t i = 0; i < order.count && found < MOST_FINDINGS; i++, found++)
            add_finding(&code, function, &loops.all.at[order.at[i].id], column, report);
    }
    return NULL;
}
