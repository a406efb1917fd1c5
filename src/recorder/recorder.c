#include "recorder/recorder.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "recorder/recorder_summary.h"
#include "resolve/names/enrich.h"
#include "store/job_folder.h"
#include "store/output_check.h"
#include "store/output_file.h"
#include "store/writer.h"

enum {
    RANKS_PER_FLUSH_SECOND = 256,
    LONGEST_FLUSH_S = 10,
};

static const uint64_t flush_interval_ns = 800 * NS_PER_MS;

struct recorder {
    const struct recorder_options *options;
    const struct console *console;
    const text_list *command;
    struct target target;
    const struct launcher *launcher; /* NULL unless this is a rank */
    struct dict *dict;
    struct session *session;
    char *path; /* what `sonde report` takes: the file, or a job's folder */
    struct job_folder folder;
    struct output_file file;
    bool publishes_last; /* the file that is in the way stays until the command has ended */
    struct store_writer *writer;
};

static char *short_name(const struct target_spec *spec) {
    if (spec->kind == TARGET_PROCESSES)
        return xasprintf("pid%u", spec->pids.at[0]);
    return xstrdup(spec->kind == TARGET_COMMAND  ? text_base_name(spec->argv[0])
                   : spec->kind == TARGET_CGROUP ? "cgroup"
                                                 : "machine");
}

/* Even under -q, as the recording is not where it was asked for. */
static void warn_of_clash(const struct recorder *recorder, const char *wanted) {
    int32_t rank = recorder->launcher->rank;
    if (recorder->folder.clash == CLASH_SAME_RANK)
        recorder->console->warning(
            "another rank %d is recording in %s, and its job cannot be told "
            "from this one; this rank writes to %s. Give each job its own -o",
            rank, wanted, recorder->path);
    else if (recorder->folder.clash && !rank)
        recorder->console->warning("another job is recording in %s, so this one writes to %s",
                                   wanted, recorder->path);
}

/* Ranks start at different times and may run different programs, so only the job names it. */
static struct error *create_rank_file(struct recorder *recorder) {
    const char *job = dict_text(recorder->dict, recorder->dict->origins.at[0].job);
    const char *chosen = recorder->options->output;
    int32_t rank = recorder->launcher->rank;
    AUTO_FREE char *wanted =
        chosen ? xstrdup(chosen) : xasprintf(RUNS_FOLDER "/job%s%s", *job ? "-" : "", job);
    TRY(job_folder_join(wanted, job, rank, &recorder->folder));
    recorder->path = xstrdup(recorder->folder.path);
    warn_of_clash(recorder, wanted);
    AUTO_FREE char *file = job_folder_rank_path(recorder->path, rank);
    TRY(output_file_create(file, OUTPUT_KEEP_OLD, &recorder->file));
    return chosen || rank ? NULL : output_link_latest(recorder->path + strlen(RUNS_FOLDER "/"));
}

static struct error *create_file(struct recorder *recorder) {
    const char *chosen = recorder->options->output;
    if (recorder->launcher)
        return create_rank_file(recorder);
    if (!chosen) {
        AUTO_FREE char *name = short_name(recorder->target.spec);
        return output_file_create_default(name, &recorder->path, &recorder->file);
    }
    recorder->path = xstrdup(chosen);
    return recorder->file.fd >= 0 ? NULL
                                  : output_file_create(chosen, OUTPUT_KEEP_OLD, &recorder->file);
}

/* A named pipe waits for its reader here, while a signal still ends sonde and nothing is set up. */
static struct error *prepare_output(struct recorder *recorder) {
    const char *chosen = recorder->options->output;
    struct stat status;
    if (!chosen || recorder->launcher)
        return NULL;
    if (!stat(chosen, &status) && S_ISFIFO(status.st_mode))
        return output_file_create(chosen, OUTPUT_KEEP_OLD, &recorder->file);
    return output_check_rank_file(chosen);
}

/* Of a job's ranks, only the first makes remarks. */
static bool is_quiet(const struct recorder *recorder) {
    return recorder->options->session.quiet || (recorder->launcher && recorder->launcher->rank);
}

static struct error *publish(struct recorder *recorder) {
    TRY(output_file_publish(&recorder->file));
    if (recorder->file.kept_old && !is_quiet(recorder) && !recorder->options->is_session)
        recorder->console->note("what was at %s is kept, renamed with .old", recorder->path);
    return NULL;
}

static struct error *set_up(struct recorder *recorder, struct session_options *options) {
    options->quiet = is_quiet(recorder);
    options->console = recorder->console;
    TRY(session_create(options, &recorder->target, recorder->launcher, recorder->dict,
                       &recorder->session));
    recorder->dict->origins.at[0].label = dict_add_string(recorder->dict, recorder->options->label);
    recorder->dict->origins.at[0].flags |= recorder->options->origin_flags;
    TRY(create_file(recorder));
    TRY(store_writer_create(recorder->file.fd, recorder->dict, &recorder->writer));
    TRY(session_start(recorder->session, store_writer_sink(recorder->writer)));
    TRY(error_wrap(store_writer_flush(recorder->writer), "%s", recorder->path));
    if (!recorder->file.draft || !output_may_be_wanted(recorder->path, recorder->command))
        return publish(recorder);
    recorder->publishes_last = true;
    return output_file_keep_draft(&recorder->file);
}

/* A large job writes less often, as its ranks share a file system. */
static uint64_t next_flush_ns(const struct recorder *recorder, uint64_t now_ns) {
    uint64_t ranks = recorder->launcher ? recorder->launcher->rank_count : 0;
    return now_ns + MIN(flush_interval_ns + ranks * NS_PER_S / RANKS_PER_FLUSH_SECOND,
                        LONGEST_FLUSH_S * NS_PER_S);
}

static struct error *follow(struct recorder *recorder) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), flush_ns = next_flush_ns(recorder, now_ns);
    for (;;) {
        enum target_news news =
            target_wait(&recorder->target, session_fd(recorder->session), flush_ns - now_ns);
        if (news == TARGET_ENDED)
            return NULL;
        TRY(session_pump(recorder->session));
        now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns < flush_ns && news != TARGET_SIGNALLED)
            continue;
        TRY(session_flush(recorder->session));
        TRY(store_writer_flush(recorder->writer));
        flush_ns = next_flush_ns(recorder, now_ns);
    }
}

static struct error *close_records(struct recorder *recorder) {
    TRY(session_stop(recorder->session));
    struct origin *origin = &recorder->dict->origins.at[0];
    origin->flags |= ORIGIN_COMPLETE | (recorder->target.launch.ended ? ORIGIN_HAS_STATUS : 0);
    origin->exit_status = (uint32_t)recorder->target.launch.exit_status;
    origin->recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t *counters = recorder->dict->counters, charged_ns = recorder->target.launch.cpu_ns;
    if (origin->scope == SCOPE_COMMAND && charged_ns > counters[COUNTER_TARGET_CPU_NS])
        counters[COUNTER_UNCLOCKED_NS] = charged_ns - counters[COUNTER_TARGET_CPU_NS];
    return store_writer_finish(recorder->writer);
}

static bool wants_to_stop(void *target) {
    return target_take_interrupt(target);
}

/* Ranks leave this to `merge` or `symbolize`: thousands reading the same DWARF would swamp a shared
 * file system. */
static struct error *add_lines(struct recorder *recorder) {
    if (recorder->launcher || recorder->options->no_lines)
        return NULL;
    enrich(session_images(recorder->session),
           &(struct enrich_options){
               .stack_samples = &session_totals(recorder->session)->stack_samples,
               .should_stop = wants_to_stop,
               .context = &recorder->target,
               .progress = is_quiet(recorder) ? NULL : recorder->console->progress});
    recorder->dict->origins.at[0].recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    return store_writer_flush(recorder->writer);
}

static void warn_if_set_aside(const struct recorder *recorder) {
    AUTO(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "%s.old", recorder->path);
    for (struct stat own, other;
         !fstat(recorder->file.fd, &own) && !stat(buffer_string(&name), &other);
         buffer_text(&name, ".old"))
        if (own.st_dev == other.st_dev && own.st_ino == other.st_ino)
            recorder->console->warning(
                "another recording took the name %s meanwhile; this one is now %s", recorder->path,
                buffer_string(&name));
}

static struct error *record(struct recorder *recorder) {
    if (!recorder->target.spec->argv && !recorder->target.spec->duration_ns && !is_quiet(recorder))
        recorder->console->note("recording; press Ctrl-C to stop");
    TRY(follow(recorder));
    TRY(close_records(recorder));
    TRY(add_lines(recorder));
    warn_if_set_aside(recorder);
    recorder_summarize(&(struct recorder_outcome){
        .console = recorder->console,
        .dict = recorder->dict,
        .totals = session_totals(recorder->session),
        .launch = &recorder->target.launch,
        .path = recorder->path,
        .next_step = recorder->options->next_step,
        .has_heap = recorder->options->agents.heap,
        .is_latest = !recorder->options->output,
        .file_bytes = store_writer_size(recorder->writer),
        .quiet = is_quiet(recorder),
    });
    return NULL;
}

static struct error *supervise(struct recorder *recorder, struct session_options *options) {
    struct error *error = set_up(recorder, options);
    if (error && (error->is_usage || !recorder->launcher))
        return error;
    if (error) {
        recorder->console->error(
            error_wrap(error, "rank %d runs unprofiled", recorder->launcher->rank));
        session_destroy(recorder->session);
        recorder->session = NULL;
        return target_start(&recorder->target);
    }
    TRY(target_start(&recorder->target));
    error = error_wrap(record(recorder), "the recording %s ends early", recorder->path);
    if (!error || !recorder->target.launch.pid)
        return error;
    recorder->console->error(error);
    return NULL;
}

static void close_file(struct recorder *recorder) {
    struct error *error = output_file_close(&recorder->file);
    if (error)
        recorder->console->error(error_wrap(error, "%s", recorder->path));
}

struct error *recorder_run(const struct recorder_options *options, const text_list *command,
                           const struct console *console, int *exit_status) {
    if (options->output && !strcmp(options->output, "-"))
        return error_usage("a recording cannot go to stdout, which is the command's; name a file");
    AUTO(target_spec_deinit) struct target_spec spec;
    TRY(target_options_resolve(&options->target, command, &spec));
    struct launcher launcher;
    struct session_options session_options = options->session;
    struct recorder recorder = {
        .options = options,
        .console = console,
        .command = command,
        .launcher =
            spec.argv && !options->is_session && launcher_detect(environ, getpid(), &launcher)
                ? &launcher
                : NULL,
        .file = {.fd = -1},
    };
    TRY(prepare_output(&recorder));
    recorder.dict = dict_create();
    struct error *error =
        agents_create(&options->agents, spec.kind == TARGET_COMMAND ? spec.argv[0] : NULL,
                      recorder.dict, &session_options.agents);
    if (error) {
        dict_destroy(recorder.dict);
        return error;
    }
    spec.variable = agents_preload(session_options.agents);
    error = target_init(&recorder.target, &spec);
    if (!error && recorder.launcher)
        launch_outlive_crashes(&recorder.target.launch);
    if (!error)
        error = supervise(&recorder, &session_options);

    session_destroy(recorder.session);
    store_writer_destroy(recorder.writer);
    dict_destroy(recorder.dict);
    if (!recorder.publishes_last)
        close_file(&recorder);
    *exit_status = target_finish(&recorder.target);
    if (recorder.publishes_last) {
        error = error_first(error, publish(&recorder));
        close_file(&recorder);
    }
    job_folder_leave(&recorder.folder);
    free(recorder.path);
    target_deinit(&recorder.target);
    agents_destroy(session_options.agents);
    return error;
}
