#include "support/fake_run.h"

#include "base/clock.h"
#include "base/text.h"
#include "support/check.h"

struct memory_source *fake_source(void) {
    struct dict *dict = dict_create();
    dict_add_origin(dict, (struct origin){.host = dict_add_string(dict, "node0"),
                                          .rank = NO_RANK,
                                          .flags = ORIGIN_COMPLETE,
                                          .stacks = STACKS_FULL,
                                          .end_ns = NS_PER_S});
    event_id clock = dict_add_event(dict, "cpu-clock");
    dict->events.at[clock].flags = EVENT_NANOSECONDS;
    return memory_source_create(dict);
}

thread_id fake_thread(struct dict *dict, int pid, int tid, const char *name) {
    process_id process = 0;
    for (thread_id thread = 1; thread < dict->threads.count; thread++) {
        if (dict_thread_process(dict, thread)->pid != pid)
            continue;
        if (dict->threads.at[thread].tid == tid)
            return thread;
        process = dict->threads.at[thread].process;
    }
    string_id comm = dict_add_string(dict, name);
    if (!process)
        process =
            dict_add_process(dict, (struct process){.pid = pid, .rank = NO_RANK, .name = comm});
    return dict_add_thread(dict, (struct thread){.process = process, .tid = tid, .name = comm});
}

stack_id fake_stack(struct dict *dict, const char *frames) {
    AUTO(text_list_free) owned_text_list names = {0};
    text_split(frames, ";", &names);
    stack_id stack = 0;
    vec_each (name, &names) {
        char *function = *name;
        const char *path = strchr(function, '!') ? strsep(&function, "!") : "app";
        image_id image = dict_add_image(dict, path, NULL, image_kind_from_path(path));
        symbol_id symbol = dict_add_symbol(dict, image, function, 0, 0, SYMBOL_NAMED);
        bool truncated = !strcmp(function, "[truncated]");
        stack = dict_add_stack(dict, stack,
                               truncated ? FRAME_TRUNCATED : dict_add_frame(dict, symbol, 0, 0));
    }
    return stack;
}

void fake_samples(struct memory_source *source, thread_id thread, event_id event,
                  const char *frames, uint32_t count, uint64_t period) {
    struct dict *dict = source->source.dict;
    vec_push(&source->batch.records, (struct record){.kind = RECORD_SAMPLE,
                                                     .thread = thread,
                                                     .comm = dict->threads.at[thread].name,
                                                     .stack = fake_stack(dict, frames),
                                                     .event = event,
                                                     .count = count,
                                                     .weight = count * period});
}

struct run *fake_run(struct memory_source *source, const struct filter *filter) {
    static const struct filter everything;
    struct run *run = NULL;
    assert_ok(run_create(&source->source, "fake", filter ? filter : &everything, &run));
    return run;
}
