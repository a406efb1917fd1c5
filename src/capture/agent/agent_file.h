/* An agent's file: its library, and behind that the memory that it shares with the recorder. The
 * file is in memory and has no name but the recorder's descriptor, so nothing is left behind. */
#pragma once
#include "agent/libraries.h"
#include "agent/messages.h"
#include "base/error.h"

struct agent_file {
    int fd;
    struct agent_channel *channel;
    char *path; /* for LD_PRELOAD */
};

/* Call agent_file_deinit afterwards, also on failure. */
MUST_CHECK struct error *agent_file_init(struct agent_file *file,
                                         const struct agent_library *library);
void agent_file_deinit(struct agent_file *file);

/* From now on the agent only passes calls on. New programs can still load it. */
void agent_file_close_channel(const struct agent_file *file);
/* For a ticket that its process will never send. */
void agent_file_return_ticket(const struct agent_file *file, uint32_t ticket);
