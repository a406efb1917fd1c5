/* The manual page, made from the same tables as --help. */
#include <stdio.h>

#include "cli/command.h"

/* `line_break` stands for each newline. A line never starts with a character that roff acts on. */
static void print_roff(const char *text, const char *line_break) {
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '\n')
            printf("\n%s\\&", line_break);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            printf("%s%c", *text == '-' ? "\\" : "", *text);
    }
    putchar('\n');
}

static void print_option(const struct option_spec *spec) {
    AUTO_FREE char *letter = spec->letter ? xasprintf("-%c, ", spec->letter) : xstrdup("");
    AUTO_FREE char *form =
        xasprintf("%s--%s %s", letter, spec->name, spec->argument ? spec->argument : "");
    fputs(".TP\n.B\n", stdout);
    print_roff(form, "");
    print_roff(spec->help, ".br\n");
}

static void print_command(const struct command *command) {
    printf(".SS sonde %s\n", command->name);
    AUTO_FREE char *usage = xasprintf("sonde %s [OPTIONS] %s", command->name,
                                      command->operands ? command->operands : "");
    print_roff(usage, "");
    puts(".PP");
    print_roff(command->description ? command->description : command->summary, ".br\n");
    for (const struct option_group *group = command->options; group && group->specs; group++)
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            print_option(spec);
    if (!command->examples)
        return;
    puts(".PP\nExamples:\n.RS\n.EX");
    print_roff(command->examples, "");
    puts(".EE\n.RE");
}

static struct error *run(struct invocation *invocation) {
    (void)invocation;
    puts(".TH SONDE 1 \"\" \"sonde " SONDE_VERSION "\"\n.ad l\n.nh\n"
         ".SH NAME\nsonde \\- a profiler and tracer for Linux\n"
         ".SH SYNOPSIS\n.B sonde\nCOMMAND [OPTIONS]\n"
         ".SH DESCRIPTION\nStart with\n.B sonde record \\-\\- ./program\nand then\n"
         ".BR \"sonde report\" .\n.SH COMMANDS");
    for (enum command_family family = 0; family < FAMILY_COUNT; family++)
        for (const struct command *const *command = command_list; *command; command++)
            if ((*command)->family == family)
                print_command(*command);
    puts(
        ".SH EXIT STATUS\nThat of the command that sonde ran, if there was one. Otherwise 0, 1 for "
        "a failure, or 2 for wrong usage.\n"
        ".SH SEE ALSO\nThe guides in share/doc/sonde, and\n.BR perf_event_open (2).");
    return NULL;
}

const struct command cmd_manual = {
    .name = "manual",
    .family = FAMILY_MACHINE,
    .summary = "print the manual page, for man to read",
    .examples = "sonde manual | man -l -",
    .run = run,
};
