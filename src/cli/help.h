/* The text of --help, on stdout. */
#pragma once
#include "cli/command.h"

void help_overview(void);
void help_command(const struct command *command);
