#include "model/executions.h"

/* Recordings of release 1.0.0 and perf script text have no executions. There a process is known
 * only by its name, which is the start of its program's. */
static void match_names(struct execution_index *index) {
    const struct dict *dict = index->dict;
    AUTO(strtab_deinit) struct strtab names = {0};
    AUTO(map_free)
    MAP(struct {
        uint32_t key;
        image_id program;
        bool is_ambiguous;
    }) programs = {0};
    vec_each (image, &dict->images) {
        if (image->kind != IMAGE_PROGRAM)
            continue;
        const char *file = dict_text(dict, image->key.name);
        typeof(programs.at) entry =
            map_put(&programs, strtab_add_bytes(&names, file, strnlen(file, TASK_NAME_LENGTH)));
        entry->is_ambiguous |=
            entry->program && dict->images.at[entry->program].path != image->path;
        entry->program = map_index(&dict->images, image);
    }
    vec_each (process, &dict->processes) {
        const char *name = dict_text(dict, process->name);
        typeof(programs.at) entry =
            map_put(&programs, strtab_add_bytes(&names, name, strnlen(name, TASK_NAME_LENGTH)));
        vec_push(&index->by_name, entry->is_ambiguous ? 0 : entry->program);
    }
}

void execution_index_init(struct execution_index *index, const struct dict *dict) {
    *index = (struct execution_index){dict};
    vec_extend(&index->of_process, dict->processes.count);
    for (uint32_t place = 0; place < dict->executions.count; place++) {
        u32_list *own = &index->of_process.at[dict->executions.at[place].process];
        vec_push(own, place);
        index->depends_on_time |= own->count > 1;
    }
    match_names(index);
}

void execution_index_deinit(struct execution_index *index) {
    vec_each (own, &index->of_process)
        vec_free(own);
    vec_free(&index->of_process);
    vec_free(&index->by_name);
}

image_id execution_index_program(const struct execution_index *index, process_id process,
                                 uint64_t time_ns) {
    const struct execution *all = index->dict->executions.at;
    const u32_list *own = &index->of_process.at[process];
    if (!own->count)
        return index->by_name.at[process];
    size_t low = 0;
    for (size_t high = own->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(all[own->at[middle]].start_ns <= time_ns ? &low : &high) = middle;
    }
    return all[own->at[low]].program;
}
