#include "analysis/parallel/findings_phases.h"

#include "analysis/parallel/phase_place.h"
#include "analysis/query/findings.h"
#include "analysis/table/ranking.h"

#define LEAST_GAIN 1.05

enum {
    MOST_FINDINGS = 3,
};

static void add_finding(const struct dict *dict, const struct phase *phase, double gain,
                        struct report *report) {
    AUTO_FREE char *name = phase_describe(dict, phase);
    AUTO_FREE char *slow = phase_describe_slow(dict, phase);
    AUTO(phase_place_deinit) struct phase_place place = phase_place_find(dict, phase);
    bool is_body = phase->is_region && phase->function == phase->body && place.function;
    AUTO_FREE char *message =
        xasprintf("%s takes longest on %s: even out %s, and the run would be %.2f times as fast.",
                  is_body ? place.function : dict_symbol_name(dict, phase->function),
                  slow ? slow : "some threads", name, gain);
    findings_add(report, "phase_imbalance", message,
                 "the slowest works for %.2f s in this phase, against a mean of %.2f s in %u %s",
                 phase->critical_seconds, phase->work_seconds, phase->members,
                 phase->is_region ? "threads" : "ranks");
}

void findings_add_phases(const struct dict *dict, const struct phases *phases,
                         struct report *report) {
    AUTO(vec_free) ranking gains = {0};
    for (uint32_t i = 0; i < phases->list.count; i++) {
        double gain = phases_gain(phases, &phases->list.at[i]);
        if (gain >= LEAST_GAIN)
            vec_push(&gains, (struct ranked){gain, i});
    }
    ranking_sort(&gains);
    for (size_t i = 0; i < MIN(gains.count, MOST_FINDINGS); i++)
        add_finding(dict, &phases->list.at[gains.at[i].id], gains.at[i].figure, report);
}
