#include "analysis/views/view.h"
#include "base/clock.h"
#include "capture/events/sampling.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options/recording_options.h"
#include "cli/print.h"
#include "cli/screen.h"
#include "cli/window.h"
#include "output/text/text_report.h"
#include "recorder/session.h"
#include "recorder/target_options.h"

enum {
    WINDOW_INTERVALS = 5,
    /* Past this many entries the dictionary starts again, which bounds the memory. */
    DICT_LIMIT = 300000,
    PRINTED_ROWS = 20,
};

static const uint64_t key_interval_ns = 50 * NS_PER_MS;
static const double shortest_interval_s = 0.05, longest_interval_s = 3600;

struct arguments {
    struct target_options target;
    struct session_options session;
    struct optional_real interval_s;
    struct optional_uint count;
};

struct top {
    struct target target;
    struct dict *dict;
    struct session *session;
    struct window *window;
    bool is_screen, is_paused, by_image, is_quitting;
};

static struct error *render(struct top *top, struct buffer *out) {
    static const struct filter everything;
    const struct view *view;
    struct run *run;
    struct report *report;
    TRY(view_find(top->by_image ? "images" : "symbols", &view));
    TRY(run_create(window_source(top->window), "live", &everything, &run));
    struct error *error =
        view_build(view, &run, 1, &(struct view_options){.for_text = true}, &report);
    if (!error) {
        struct text_style style = print_style(&(struct print_options){0}, stdout);
        report_find_table(report, "rows")->text_limit =
            top->is_screen ? screen_height() : PRINTED_ROWS;
        text_report(report, &style, out);
        report_destroy(report);
    }
    run_destroy(run);
    return error;
}

static struct error *draw(struct top *top) {
    AUTO(buffer_deinit) struct buffer text = {0};
    TRY(render(top, &text));
    if (top->is_screen)
        screen_draw(buffer_string(&text),
                    top->is_paused
                        ? " paused: space goes on "
                        : " q quit   space pause   z start afresh   i images or functions ");
    else if (puts(buffer_string(&text)) < 0 || fflush(stdout))
        top->is_quitting = true;
    return NULL;
}

static struct error *show(struct top *top) {
    TRY(session_flush(top->session));
    return draw(top);
}

/* A running session holds back its latest samples, to put them in order. */
static struct error *show_last(struct top *top) {
    TRY(session_stop(top->session));
    return draw(top);
}

static struct error *take_keys(struct top *top, uint64_t now_ns) {
    for (char key; top->is_screen && (key = screen_key());) {
        top->is_quitting |= key == 'q';
        top->is_paused ^= key == ' ';
        top->by_image ^= key == 'i';
        if (key == 'z')
            window_clear(top->window, now_ns);
        TRY(show(top));
    }
    return NULL;
}

static void open_window(struct top *top) {
    window_destroy(top->window);
    top->window = window_create(top->dict, WINDOW_INTERVALS);
    window_clear(top->window, clock_ns(CLOCK_MONOTONIC));
}

static void bound_memory(struct top *top) {
    struct dict *old = top->dict;
    if (old->frames.count + old->threads.count + strtab_count(&old->strings) < DICT_LIMIT)
        return;
    top->dict = dict_create();
    open_window(top);
    session_forget(top->session, top->dict, window_sink(top->window));
    dict_destroy(old);
}

static struct error *watch(struct top *top, uint64_t interval_ns, uint64_t refreshes) {
    uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + interval_ns;
    while (!top->is_quitting && refreshes) {
        enum target_news news =
            target_wait(&top->target, session_fd(top->session), key_interval_ns);
        TRY(session_pump(top->session));
        if (news == TARGET_ENDED)
            return top->is_screen ? NULL : show_last(top);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        TRY(take_keys(top, now_ns));
        if (now_ns < due_ns)
            continue;
        TRY(top->is_paused ? session_flush(top->session) : show(top));
        window_advance(top->window, now_ns);
        bound_memory(top);
        due_ns = now_ns + interval_ns;
        refreshes--;
    }
    return NULL;
}

static struct error *start(struct top *top, const struct arguments *arguments,
                           const struct session_options *options) {
    double interval_s = arguments->interval_s.given ? arguments->interval_s.value : 1;
    if (interval_s < shortest_interval_s || interval_s > longest_interval_s)
        return error_usage("--interval takes %g to %g seconds", shortest_interval_s,
                           longest_interval_s);
    TRY(session_create(options, &top->target, NULL, top->dict, &top->session));
    open_window(top);
    TRY(session_start(top->session, window_sink(top->window)));
    TRY(target_start(&top->target));
    if (top->is_screen) {
        screen_enter();
        screen_draw("Sampling…\n", " q quit ");
    }
    return watch(top, (uint64_t)(interval_s * (double)NS_PER_S),
                 arguments->count.given ? arguments->count.value : UINT64_MAX);
}

static struct error *run(struct invocation *invocation) {
    struct arguments *arguments = invocation->arguments;
    struct target_options *scope = &arguments->target;
    scope->machine |= !scope->pids.count && !scope->cgroup && !invocation->operands.count;
    scope->uses_stdout = true;
    scope->uses_stdin = isatty(STDOUT_FILENO) && isatty(STDIN_FILENO);
    arguments->session.stacks = SAMPLING_NO_STACKS;
    arguments->session.samples_only = true;
    arguments->session.console = &message_console;
    AUTO(target_spec_deinit) struct target_spec spec;
    TRY(target_options_resolve(scope, &invocation->operands, &spec));

    struct top top = {.dict = dict_create(), .is_screen = isatty(STDOUT_FILENO)};
    struct error *error = target_init(&top.target, &spec);
    if (!error)
        error = start(&top, arguments, &arguments->session);
    screen_leave();
    session_destroy(top.session);
    window_destroy(top.window);
    dict_destroy(top.dict);
    if (top.target.launch.released && !top.target.launch.ended)
        message_note("waiting for the command to end");
    invocation->exit_status = target_finish(&top.target);
    target_deinit(&top.target);
    return error;
}

#define AT(member) offsetof(struct arguments, member)

static const struct option_spec specs[] = {
    {"interval", 'I', OPTION_REAL, AT(interval_s), "SECONDS", "between refreshes; 1 by default"},
    {"count", 'n', OPTION_UINT, AT(count), "N", "stop after N refreshes"},
    {0},
};

const struct command cmd_top = {
    .name = "top",
    .family = FAMILY_MEASURE,
    .summary = "watch the hottest functions live",
    .operands = "[-- COMMAND...]",
    .description = "Shows the functions of the last five refreshes, with all events side by side, "
                   "for the whole machine unless told otherwise. Without a terminal it prints one "
                   "table after another.",
    .examples = "sudo sonde top\nsonde top -p 1234 -e cycles,cache-misses",
    .options = (const struct option_group[]){{"What to measure", target_option_specs, AT(target)},
                                             {"Sampling", session_event_specs, AT(session)},
                                             {"Display", specs, 0},
                                             {0}},
    .arguments_size = sizeof(struct arguments),
    .runs_command = true,
    .run = run,
};
