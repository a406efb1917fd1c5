/* Finds the command, parses its options, and turns its outcome into an exit status. */
#include <locale.h>
#include <malloc.h>

#include "base/text.h"
#include "capture/target/inheritance.h"
#include "capture/target/launch.h"
#include "cli/help.h"
#include "cli/message.h"

#define X(name) extern const struct command cmd_##name;
#include "cmd_list.inc"
#undef X

const struct command *const command_list[] = {
#define X(name) &cmd_##name,
#include "cmd_list.inc"
#undef X
    NULL};

enum {
    LARGE_BLOCK = 4 << 20,
};

static const struct command *find_command(const char *name, size_t tolerance) {
    for (const struct command *const *command = command_list; *command; command++)
        if (text_distance((*command)->name, name) <= tolerance)
            return *command;
    return NULL;
}

static int fail(struct error *error, const struct command *command) {
    bool is_usage = error->is_usage;
    message_error(error);
    if (is_usage)
        message_note("see 'sonde %s%s--help'", command ? command->name : "", command ? " " : "");
    return is_usage ? EXIT_USAGE : EXIT_FAILURE;
}

static int run(const struct command *command, int argc, char **argv) {
    AUTO_FREE void *arguments = xcalloc(1, command->arguments_size);
    struct parsed_options parsed = {0};
    struct error *error =
        options_parse(command->options, command->runs_command, argc, argv, arguments, &parsed);
    struct invocation invocation = {
        .arguments = arguments, .operands = parsed.operands, .words = argv + 1};
    if (!error && parsed.wants_help)
        help_command(command);
    else if (!error && parsed.operands.count && !command->operands)
        error = error_usage("%s has no use for '%s'", command->name, parsed.operands.at[0]);
    else if (!error)
        error = command->run(&invocation);
    message_progress_end();
    if (!error && (fflush(stdout) || ferror(stdout)))
        error = error_errno("cannot write the output");
    options_release(command->options, arguments, &parsed);
    int status = error ? fail(error, command) : EXIT_SUCCESS;
    launch_share_fate();
    return invocation.exit_status ? invocation.exit_status : status;
}

static int unknown_command(const char *name) {
    const struct command *near = find_command(name, 2);
    return fail(near ? error_usage("there is no command '%s'; did you mean '%s'?", name, near->name)
                     : error_usage("there is no command '%s'", name),
                NULL);
}

int main(int argc, char **argv) {
    inheritance_reserve_standard_descriptors();
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Large arrays then grow without being copied, and go back to the system when freed. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK);
    const struct command *linked = argc ? find_command(text_base_name(argv[0]), 0) : NULL;
    if (linked && linked->family == FAMILY_OPROFILE)
        return run(linked, argc, argv);
    if (argc < 2)
        return fail(error_usage("name a command, as in: sonde record -- ./program"), NULL);
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
        puts("sonde " SONDE_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help =
        !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
    if (wants_help && argc == 2) {
        help_overview();
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(argv[1 + wants_help], 0);
    if (!command)
        return unknown_command(argv[1 + wants_help]);
    if (wants_help) {
        help_command(command);
        return EXIT_SUCCESS;
    }
    return run(command, argc - 1, argv + 1);
}
