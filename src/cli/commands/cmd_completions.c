/* Shell completions, made from the same tables as --help. */
#include <stdio.h>

#include "cli/command.h"

#define each_command(command)                                                                      \
    for (const struct command *const *at = command_list, *command; ((command) = *at); at++)

typedef void (*option_printer)(const struct command *command, const struct option_spec *spec);

static void print_options(const struct command *command, option_printer print) {
    for (const struct option_group *group = command->options; group && group->specs; group++)
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            print(command, spec);
}

/* The first line of `text`, with a space for whatever a shell would act on within single quotes. */
static void print_plain(const char *text) {
    for (; *text && *text != '\n'; text++)
        putchar(strchr("'\\[]|:", *text) ? ' ' : *text);
}

static void print_bash_name(const struct command *command, const struct option_spec *spec) {
    (void)command;
    printf(" --%s", spec->name);
}

static void print_bash_choices(const struct command *command, const struct option_spec *spec) {
    if (spec->type != OPTION_CHOICE)
        return;
    printf("    '%s --%s') words='", command->name, spec->name);
    print_plain(spec->argument);
    puts("' ;;");
}

static void print_bash(void) {
    fputs("_sonde() {\n    local words=\n    [ \"$COMP_CWORD\" != 1 ] || words='", stdout);
    each_command (command)
        printf(" %s", command->name);
    puts("'\n    case \"${COMP_WORDS[1]} $2\" in");
    each_command (command) {
        printf("    '%s -'*) words='--help", command->name);
        print_options(command, print_bash_name);
        puts("' ;;");
    }
    puts("    esac\n    case \"${COMP_WORDS[1]} $3\" in");
    each_command (command)
        print_options(command, print_bash_choices);
    puts("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
         "complete -o default -F _sonde sonde");
}

static void print_zsh_option(const struct command *command, const struct option_spec *spec) {
    (void)command;
    printf(" \\\n    '*--%s[", spec->name);
    print_plain(spec->help);
    if (spec->type == OPTION_CHOICE) {
        fputs("]:value:(", stdout);
        print_plain(spec->argument);
    }
    fputs(spec->type == OPTION_CHOICE ? ")'" : spec->argument ? "]:value:_files'" : "]'", stdout);
}

static void print_zsh(void) {
    puts("#compdef sonde\nif ((CURRENT == 2)); then\n    local -a subcommands=(");
    each_command (command) {
        printf("        '%s:", command->name);
        print_plain(command->summary);
        puts("'");
    }
    puts("    )\n    _describe command subcommands\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    each_command (command) {
        printf("%s) _arguments -S '*:file:_files'", command->name);
        print_options(command, print_zsh_option);
        puts(" ;;");
    }
    puts("esac");
}

static void print_fish_option(const struct command *command, const struct option_spec *spec) {
    printf("complete -c sonde -n '__fish_seen_subcommand_from %s' -l %s%s -d '", command->name,
           spec->name, spec->argument ? " -r" : "");
    print_plain(spec->help);
    if (spec->type == OPTION_CHOICE) {
        fputs("' -f -a '", stdout);
        print_plain(spec->argument);
    }
    puts("'");
}

static void print_fish(void) {
    each_command (command) {
        printf("complete -c sonde -n __fish_use_subcommand -f -a %s -d '", command->name);
        print_plain(command->summary);
        puts("'");
        print_options(command, print_fish_option);
    }
}

static struct error *run(struct invocation *invocation) {
    const char *shell = invocation->operands.count == 1 ? invocation->operands.at[0] : "";
    if (!strcmp(shell, "bash"))
        print_bash();
    else if (!strcmp(shell, "zsh"))
        print_zsh();
    else if (!strcmp(shell, "fish"))
        print_fish();
    else
        return error_usage("name one shell: bash, zsh or fish");
    return NULL;
}

const struct command cmd_completions = {
    .name = "completions",
    .family = FAMILY_MACHINE,
    .summary = "print the completions for a shell",
    .operands = "bash|zsh|fish",
    .examples = "source <(sonde completions bash)",
    .run = run,
};
