#include "model/origins.h"

enum {
    TEXTS_NAMED = 3,
};

#define KEEP_IF_SAME(member) whole.member = whole.member == origin->member ? whole.member : 0

struct origin origins_whole(const struct dict *dict) {
    struct origin whole = dict->origins.at[0];
    vec_each (origin, &dict->origins) {
        KEEP_IF_SAME(label);
        KEEP_IF_SAME(command);
        KEEP_IF_SAME(producer);
        KEEP_IF_SAME(job);
        KEEP_IF_SAME(host);
        KEEP_IF_SAME(boot_id);
        KEEP_IF_SAME(kernel);
        KEEP_IF_SAME(cpu_model);
        KEEP_IF_SAME(cpu_id);
        KEEP_IF_SAME(arch);
        KEEP_IF_SAME(scope);
        KEEP_IF_SAME(cpu_mhz);
        KEEP_IF_SAME(cpus_online);
        KEEP_IF_SAME(cpus_allowed);
        KEEP_IF_SAME(rank_count);
        KEEP_IF_SAME(exit_status);
        KEEP_IF_SAME(recorder_cpu_ns);
        KEEP_IF_SAME(heap_interval);
        whole.rank = whole.rank == origin->rank ? whole.rank : NO_RANK;
        whole.vector_bits = MIN(whole.vector_bits, origin->vector_bits);
        whole.flags &= origin->flags;
        whole.stacks = MAX(whole.stacks, origin->stacks);
        whole.end_ns = MAX(whole.end_ns, origin->end_ns);
        if (origin->start_ns < whole.start_ns) {
            whole.start_ns = origin->start_ns;
            whole.start_realtime_ns = origin->start_realtime_ns;
        }
    }
    return whole;
}

bool origins_any_has(const struct dict *dict, enum origin_flag flag) {
    vec_each (origin, &dict->origins)
        if (origin->flags & flag)
            return true;
    return false;
}

static char *list_texts(const struct dict *dict, size_t member_offset) {
    AUTO(map_free) MAP(struct { string_id key; }) texts = {0};
    vec_each (origin, &dict->origins) {
        string_id text = *(const string_id *)((const char *)origin + member_offset);
        if (text)
            map_put(&texts, text);
    }
    AUTO(buffer_deinit) struct buffer list = {0};
    for (size_t i = 0; i < MIN(texts.count, TEXTS_NAMED); i++)
        buffer_printf(&list, "%s%s", i ? "; " : "", dict_text(dict, texts.at[i].key));
    if (texts.count > TEXTS_NAMED)
        buffer_printf(&list, "; and %zu more", texts.count - TEXTS_NAMED);
    return xstrdup(buffer_string(&list));
}

char *origins_commands(const struct dict *dict) {
    return list_texts(dict, offsetof(struct origin, command));
}

char *origins_cpu_models(const struct dict *dict) {
    return list_texts(dict, offsetof(struct origin, cpu_model));
}
