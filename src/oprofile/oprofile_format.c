#include "oprofile/oprofile_format.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "model/origins.h"

struct op_percent oprofile_percent(double percent, bool is_difference) {
    struct op_percent result = {"      0"};
    if (fabs(percent) > 0.001)
        snprintf(result.text, sizeof result.text, is_difference ? "%+7.4f" : "%7.4f", percent);
    else if (percent != 0)
        snprintf(result.text, sizeof result.text, is_difference ? "%+7.1e" : "%7.1e", percent);
    if (text_starts_with(result.text, "100."))
        result.text[strlen(result.text) - 1] = '\0';
    return result;
}

void oprofile_cpu_line(const struct dict *dict, struct buffer *out) {
    struct origin whole = origins_whole(dict);
    AUTO_FREE char *models = origins_cpu_models(dict);
    buffer_text(out, "CPU: ");
    text_append_printable(out, *models ? models : arch_name(whole.arch));
    if (whole.cpu_mhz)
        buffer_printf(out, ", speed %u MHz (estimated)", whole.cpu_mhz);
    buffer_char(out, '\n');
}

void oprofile_event_line(const struct dict *dict, event_id id, uint64_t mean_period,
                         struct buffer *out) {
    const struct event *event = &dict->events.at[id];
    if (dict->events.count == 1 && event->flags & EVENT_NANOSECONDS && !event->period) {
        buffer_text(out, "Profiling through timer interrupt\n");
        return;
    }
    AUTO_FREE char *line =
        xasprintf("Counted %s events (%s) with a unit mask of 0x%02x (%s) count %" PRIu64,
                  dict_text(dict, event->key),
                  dict_text(dict, event->description ? event->description : event->key),
                  event->unit_mask, event->unit_mask ? "as given" : "No unit mask",
                  event->period ? event->period : mean_period);
    text_append_printable(out, line);
    buffer_char(out, '\n');
}
