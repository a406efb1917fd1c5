#include "import/import.h"

#include "base/text.h"

/* The letters after the last colon or slash, as in cycles:u and cpu/cycles/ppk. */
static const char *modifiers_of(const char *name) {
    const char *end = name + strlen(name), *at = end;
    while (at > name && strchr("ukhIGHpPSDWebR", at[-1]))
        at--;
    return at > name && (at[-1] == ':' || at[-1] == '/') ? at : end;
}

event_id import_add_event(struct dict *dict, const char *name) {
    event_id id = dict_add_event(dict, name);
    const char *modifiers = modifiers_of(name);
    bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
    if (user != kernel)
        dict->events.at[id].flags |= user ? EVENT_NO_KERNEL : EVENT_NO_USER;
    if (strchr(modifiers, 'p'))
        dict->events.at[id].flags |= EVENT_PRECISE;
    return id;
}

static bool is_among(const char *word, const char *spaced_list) {
    AUTO_FREE char *spaced = xasprintf(" %s ", word);
    return strstr(spaced_list, spaced);
}

static bool takes_value(const char *option) {
    if (option[1] != '-') {
        const char *letter = strpbrk(option, "ecFompturCGDjk");
        return letter && !letter[1];
    }
    return is_among(option, " --event --count --freq --output --mmap-pages --pid --tid --uid --cpu "
                            "--cgroup --delay --call-graph --filter --branch-filter --clockid "
                            "--realtime --proc-map-timeout --max-size --control --affinity "
                            "--mmap-flush --vmlinux --switch-output-event --synth ");
}

static enum origin_scope scope_of(const char *option) {
    if (option[1] != '-') {
        size_t switches = strcspn(option, "ecFompturCGDjk");
        if (option[switches] == 'G')
            return SCOPE_CGROUP;
        if (option[switches] && strchr("ptu", option[switches]))
            return SCOPE_PROCESSES;
        bool all = option[switches] == 'C' || memchr(option, 'a', switches);
        return all ? SCOPE_MACHINE : SCOPE_UNKNOWN;
    }
    AUTO_FREE char *name = xstrndup(option, strcspn(option, "="));
    return is_among(name, " --cgroup ")            ? SCOPE_CGROUP
           : is_among(name, " --pid --tid --uid ") ? SCOPE_PROCESSES
           : is_among(name, " --all-cpus --cpu ")  ? SCOPE_MACHINE
                                                   : SCOPE_UNKNOWN;
}

void import_describe_command(struct dict *dict, const text_list *words, struct origin *origin) {
    size_t at = 0;
    while (at < words->count && strcmp(words->at[at], "record") != 0)
        at++;
    enum origin_scope scope = SCOPE_UNKNOWN;
    for (at++; at < words->count && words->at[at][0] == '-'; at++) {
        const char *option = words->at[at];
        if (!strcmp(option, "--")) {
            at++;
            break;
        }
        if (scope_of(option) && scope != SCOPE_CGROUP)
            scope = scope_of(option);
        at += takes_value(option);
    }
    /* Beside -a or -p, a command such as `sleep 10` is only a timer: perf's own line says more. */
    bool launched = !scope && at < words->count;
    AUTO(buffer_deinit) struct buffer command = {0};
    for (size_t i = launched ? at : 0; i < words->count; i++)
        buffer_printf(&command, "%s%s", command.count ? " " : "", words->at[i]);
    origin->command = dict_add_string(dict, buffer_string(&command));
    origin->scope = launched ? SCOPE_COMMAND : scope;
}

struct origin import_origin(struct dict *dict, const char *producer) {
    return (struct origin){.producer = dict_add_string(dict, producer),
                           .flags = ORIGIN_COMPLETE | ORIGIN_IDLE_COUNTS,
                           .rank = NO_RANK};
}
