/* The three kinds of line in `perf script` text. Every field is optional, as -F chooses:
 *
 *     COMM PID/TID [CPU] MISC TIME: PERIOD EVENT: PAYLOAD ADDRESS SYMBOL+0xOFFSET (IMAGE)   a head
 *         ADDRESS SYMBOL+0xOFFSET (IMAGE)                                                   a frame
 *       FILE:LINE                                                                  a source line
 *
 * Nothing is quoted, and a name may look like any field. So a head is read outwards from its time
 * or its event, and perf's column widths tell numbers apart where nothing else does.
 * script_extras.h has the other fields. */
#pragma once
#include "import/slice.h"

struct script_head {
    struct slice comm, event;
    struct slice rest; /* the payload and the frame, untrimmed */
    int32_t pid, tid;  /* -1 when not given */
    uint32_t cpu;      /* UINT32_MAX when not given */
    uint64_t time_ns, period;
    bool has_time, has_period;
    bool is_record; /* `event` is a PERF_RECORD_ name, less that prefix */
    /* No other text looks like this. Any line at all could be a head with only a COMM. */
    bool is_certain;
};

struct script_frame {
    uint64_t addr;
    uint64_t start;             /* of the symbol; 0 when no offset is given */
    struct slice symbol, image; /* empty when not given */
    bool is_inlined;
};

struct script_source {
    struct slice file; /* empty when perf did not know it */
    uint32_t line;
    bool is_inlined;
};

void script_parse_head(struct slice line, struct script_head *ret);
/* The end of `text`, from the last word that fills an address's column. Empty if there is none. */
struct slice script_from_last_address(struct slice text);
/* Splits the frame off the end of a head's `rest`, leaving the payload. Empty if there is none.
 * Where other text may come first, it `needs_column`: an address padded as perf does, and a name.
 */
struct slice script_cut_frame(struct slice *rest, bool needs_column);
bool script_parse_frame(struct slice line, struct script_frame *ret);
bool script_parse_source(struct slice line, struct script_source *ret);
/* "PID/TID", or with another separator. */
bool script_parse_ids(struct slice word, const char *separator, int32_t *pid, int32_t *tid);
