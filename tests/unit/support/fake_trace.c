#include "support/fake_trace.h"

#include "base/text.h"

void fake_record(struct memory_source *source, struct record record) {
    if (!record.comm)
        record.comm = source->source.dict->threads.at[record.thread].name;
    vec_push(&source->batch.records, record);
}

void fake_hit(struct memory_source *source, thread_id thread, uint64_t time_ns, const char *word,
              uint64_t stack_pointer, uint64_t id) {
    static const char signs[] = ".[]><^"; /* in the order of enum point_kind */
    struct dict *dict = source->source.dict;
    struct field field = {dict_add_string(dict, "id"), FIELD_SIGNED};
    enum point_kind kind = (enum point_kind)(strchr(signs, *word) - signs);
    const char *group = kind >= POINT_ENTRY ? "app" : "provider";
    fake_record(source,
                (struct record){.kind = RECORD_HIT,
                                .time_ns = time_ns,
                                .thread = thread,
                                .point = dict_add_point(dict, group, word + 1, kind, &field, 1),
                                .stack_pointer = stack_pointer,
                                .first_value = (uint32_t)source->batch.values.count});
    vec_push(&source->batch.values, id);
}

/* Cuts the number after `sign` from the end of `word`. */
static uint64_t cut_number(char *word, char sign) {
    char *at = strchr(word, sign);
    if (!at)
        return 0;
    *at = '\0';
    return strtoull(at + 1, NULL, 10);
}

struct memory_source *fake_trace(const char *script) {
    struct memory_source *source = fake_source();
    AUTO(text_list_free) owned_text_list words = {0};
    text_split(script, " ", &words);
    uint64_t time_ns = 0;
    vec_each (each, &words) {
        time_ns += 10;
        char *word;
        int tid = (int)strtol(*each, &word, 10);
        uint64_t id = cut_number(word, '#'), stack_pointer = cut_number(word, '@');
        thread_id thread = fake_thread(source->source.dict, 1, tid ? tid : 1, "app");
        if (*word == '!')
            fake_record(source, (struct record){.kind = RECORD_LOSS, .time_ns = time_ns});
        else
            fake_hit(source, thread, time_ns, word, stack_pointer, id);
    }
    return source;
}
