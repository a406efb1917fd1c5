/* The MPI agent's counters to records. Each record holds what was added since the last. */
#pragma once
#include "resolve/agents/agent_decoder.h"

struct agent_decoder *mpi_decoder_create(void);
