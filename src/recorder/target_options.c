#include "recorder/target_options.h"

#include "base/clock.h"
#include "base/text.h"
#include "resolve/tasks/procfs.h"

static const double longest_duration_s = 1e9;

/* Unless threads are asked for, a thread's id stands for its process. */
static struct error *parse_pids(const char *list, struct target_spec *spec) {
    AUTO(text_list_free) owned_text_list words = {0};
    text_split(list, ", \n", &words);
    vec_each (word, &words) {
        uint64_t pid;
        if (!text_to_u64(*word, &pid) || !pid || pid > INT32_MAX)
            return error_usage("--pid takes process ids, not '%s'", *word);
        int32_t leader = procfs_status_number((int32_t)pid, "Tgid");
        vec_push(&spec->pids,
                 leader > 0 && !spec->names_threads ? (uint32_t)leader : (uint32_t)pid);
    }
    return words.count ? NULL : error_usage("--pid names no process");
}

struct error *target_options_resolve(const struct target_options *options, const text_list *command,
                                     struct target_spec *ret) {
    double seconds = options->duration_s.value;
    *ret = (struct target_spec){
        .kind = options->pids.count ? TARGET_PROCESSES
                : options->cgroup   ? TARGET_CGROUP
                : options->machine  ? TARGET_MACHINE
                                    : TARGET_COMMAND,
        .argv = command->count ? (char *const *)command->at : NULL,
        .names_threads = options->names_threads,
        .cgroup = options->cgroup,
        .uses_stdin = options->uses_stdin,
        .uses_stdout = options->uses_stdout,
        .runs_again = options->runs_again,
        .duration_ns = (uint64_t)(MIN(seconds, longest_duration_s) * (double)NS_PER_S),
    };
    if (!!options->pids.count + !!options->cgroup + options->machine > 1)
        return error_usage("choose one of -p, --cgroup and -a");
    if (ret->kind == TARGET_COMMAND && !ret->argv)
        return error_usage("name what to measure: -- COMMAND, -p PID, --cgroup DIR or -a");
    if (options->duration_s.given && !ret->duration_ns)
        return error_usage("--duration must be more than 0");
    vec_each (list, &options->pids)
        TRY(parse_pids(*list, ret));
    return NULL;
}

char *target_describe(const struct target_spec *spec) {
    AUTO(buffer_deinit) struct buffer text = {0};
    if (spec->kind == TARGET_MACHINE)
        return xstrdup("whole machine");
    if (spec->kind == TARGET_CGROUP)
        return xasprintf("cgroup %s", spec->cgroup);
    if (spec->pids.count == 1) {
        AUTO_FREE char *command = procfs_command((int32_t)spec->pids.at[0]);
        return xasprintf("process %u%s%s", spec->pids.at[0], command ? ": " : "",
                         command ? command : "");
    }
    vec_each (pid, &spec->pids)
        buffer_printf(&text, "%s%u", text.count ? ", " : "processes ", *pid);
    for (char *const *word = spec->argv; spec->kind == TARGET_COMMAND && *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t\n;&|<>()$*") ? "'" : "";
        buffer_printf(&text, "%s%s%s%s", text.count ? " " : "", quote, *word, quote);
    }
    return xstrdup(buffer_string(&text));
}
