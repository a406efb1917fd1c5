/* A timeline in Perfetto's own protobuf format. */
#pragma once
#include "output/trace/perfetto_samples.h"
#include "output/trace/perfetto_sched.h"

struct perfetto {
    struct timeline_writer writer;
    struct buffer *out;
    struct strtab categories, event_names, argument_names;
    u64_list argument_iids; /* of the event being written */
    struct perfetto_sched sched;
    struct perfetto_samples samples;
};

void perfetto_begin(struct perfetto *perfetto, struct buffer *out);
/* Also frees what `perfetto` holds. */
void perfetto_end(struct perfetto *perfetto);
