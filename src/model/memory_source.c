#include "model/memory_source.h"

static struct error *start(struct source *source, const struct query *query) {
    (void)query;
    ((struct memory_source *)source)->given = false;
    return NULL;
}

static struct error *next(struct source *source, const struct batch **ret) {
    struct memory_source *memory = (struct memory_source *)source;
    *ret = memory->given ? NULL : &memory->batch;
    memory->given = true;
    return NULL;
}

static void destroy(struct source *source) {
    batch_deinit(&((struct memory_source *)source)->batch);
    dict_destroy(source->dict);
    free(source);
}

struct memory_source *memory_source_create(struct dict *dict) {
    struct memory_source *memory = xcalloc(1, sizeof *memory);
    memory->source = (struct source){dict, start, next, destroy};
    return memory;
}
