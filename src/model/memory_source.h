/* A source over one batch in memory: for a live view's last few moments, and for tests. */
#pragma once
#include "model/source.h"

struct memory_source {
    struct source source;
    struct batch batch; /* fill this */
    bool given;
};

/* Takes `dict`; `source.destroy` frees both. */
struct memory_source *memory_source_create(struct dict *dict);
