#include "model/counter.h"

static const struct {
    const char *name, *meaning;
} counters[] = {
#define X(id, name, meaning) {name, meaning},
    COUNTERS(X)
#undef X
};

const char *counter_name(enum counter counter) {
    return counters[counter].name;
}

const char *counter_meaning(enum counter counter) {
    return counters[counter].meaning;
}
