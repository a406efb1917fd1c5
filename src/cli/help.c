#include "cli/help.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

enum {
    PAGE_WIDTH = 80,
    OPTION_WIDTH = 26,
};

/* Fills lines from `column` on; a newline in the text starts a new line. */
static void print_wrapped(const char *text, int column) {
    for (int at = column; *text;) {
        int length = (int)strcspn(text, " \n");
        if (at > column && at + 1 + length > PAGE_WIDTH)
            at = printf("\n%*s", column, "") - 1;
        at += printf("%s%.*s", at > column ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            at = printf("\n%*s", column, "") - 1;
        text += *text != '\0';
    }
    putchar('\n');
}

static void print_option(const struct option_spec *spec) {
    int at = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
    at += printf("--%s%s%s", spec->name, spec->argument ? " " : "",
                 spec->argument ? spec->argument : "");
    if (at + 2 > OPTION_WIDTH)
        at = printf("\n") - 1;
    printf("%*s", OPTION_WIDTH - at, "");
    print_wrapped(spec->help, OPTION_WIDTH);
}

void help_overview(void) {
    static const char *const titles[FAMILY_COUNT] = {"Measure", "Read recordings", "This machine",
                                                     "OProfile's commands"};
    puts("sonde: a profiler and tracer for Linux\n\nUsage: sonde COMMAND [OPTIONS]");
    for (enum command_family family = 0; family < FAMILY_COUNT; family++) {
        printf("\n%s:\n", titles[family]);
        for (const struct command *const *command = command_list; *command; command++)
            if ((*command)->family == family)
                printf("  %-12s%s\n", (*command)->name, (*command)->summary);
    }
    puts("\nStart with:  sonde record -- ./program  and then  sonde report\n"
         "For a command's options:  sonde COMMAND --help");
}

void help_command(const struct command *command) {
    printf("Usage: sonde %s [OPTIONS]%s%s\n\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "");
    AUTO_FREE char *sentence = xasprintf("%c%s.", toupper(*command->summary), command->summary + 1);
    print_wrapped(command->description ? command->description : sentence, 0);
    for (const struct option_group *group = command->options; group && group->specs; group++) {
        printf("\n%s:\n", group->title);
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            print_option(spec);
    }
    if (!command->examples)
        return;
    AUTO(text_list_free) owned_text_list lines = {0};
    text_split(command->examples, "\n", &lines);
    puts("\nExamples:");
    vec_each (line, &lines)
        printf("  %s\n", *line);
}
