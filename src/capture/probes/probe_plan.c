#include "capture/probes/probe_plan.h"

void probe_plan_deinit(struct probe_plan *plan) {
    probe_table_deinit(&plan->table);
    map_free(&plan->places);
    map_free(&plan->probe_ids);
    strtab_deinit(&plan->strings);
    text_list_free(&plan->warnings);
}

struct error *probe_plan_make(struct probe_plan *plan, const probe_spec_list *specs,
                              struct probe_files *files) {
    TRY(probe_plan_functions(plan, specs, files));
    TRY(probe_plan_sdts(plan, specs, files));
    vec_each (place, &plan->places)
        if (!object_is_intact(place->key.file->object))
            return error_new("%s changed while it was being read: try again",
                             object_path(place->key.file->object));
    return NULL;
}

struct error *probe_plan_files(const struct probe_spec *spec, struct probe_files *files,
                               probe_file_list *ret) {
    if (spec->file) {
        TRY(error_wrap(probe_files_find(files, spec->file, ret), "%s", spec->label));
    } else {
        const probe_file_list *target = probe_files_of_target(files);
        vec_each (file, target)
            vec_push(ret, *file);
    }
    if (!ret->count)
        return error_new("%s: the target is no running process or %s program (a script, perhaps), "
                         "so say where to look: add @FILE",
                         spec->label, arch_name(ARCH_HOST));
    vec_each (file, ret)
        if (object_arch((*file)->object) != ARCH_HOST || !object_has_code((*file)->object))
            return error_new("%s: %s has no %s code", spec->label, object_path((*file)->object),
                             arch_name(ARCH_HOST));
    return NULL;
}

struct error *probe_plan_no_match(const struct probe_spec *spec, const char *what,
                                  const probe_file_list *searched, const char *hint) {
    AUTO(vec_free) text_list names = {0};
    vec_each (file, searched)
        vec_push(&names, probe_file_name(*file));
    AUTO_FREE char *list = probe_name_list(&names);
    return error_new("%s matches no %s in %s%s\n`sonde list FILE` shows what a file offers.%s",
                     spec->label, what, list, hint,
                     spec->file ? "" : " For any other file, add @FILE.");
}

uint32_t probe_plan_probe(struct probe_plan *plan, const char *group, const char *name) {
    uint32_t group_id = strtab_add(&plan->strings, group);
    uint32_t name_id = strtab_add(&plan->strings, name);
    uint32_t index = map_intern(&plan->probe_ids, group_id, name_id);
    if (index == plan->table.probes.count)
        vec_push(&plan->table.probes, (struct probe){strtab_text(&plan->strings, group_id),
                                                     strtab_text(&plan->strings, name_id)});
    return index;
}

static struct error *find_site(struct probe_plan *plan, const struct probe_file *file,
                               const struct probe_site *where, uint64_t semaphore_addr,
                               struct probe_site **ret) {
    uint64_t offset, semaphore_offset = 0;
    if (!object_offset_of_addr(file->object, where->elf_addr, &offset) ||
        (semaphore_addr && !object_offset_of_addr(file->object, semaphore_addr, &semaphore_offset)))
        return error_new("%s is damaged: a probe lies outside its segments", probe_file_name(file));
    struct site_place *place = map_put(&plan->places, file, offset, where->is_kernel_return);
    if (semaphore_offset)
        place->semaphore_offset = semaphore_offset;
    if (plan->places.count > plan->table.sites.count)
        vec_push(&plan->table.sites, *where);
    if (plan->places.count > PROBE_SITE_LIMIT)
        return error_new("the probes need more than %d breakpoints: narrow the patterns",
                         PROBE_SITE_LIMIT);
    *ret = &plan->table.sites.at[map_index(&plan->places, place)];
    return NULL;
}

struct error *probe_plan_add(struct probe_plan *plan, const struct probe_file *file,
                             const struct probe_site *where, uint64_t semaphore_addr,
                             struct probe_action action) {
    struct probe_site *site = NULL;
    struct error *error = find_site(plan, file, where, semaphore_addr, &site);
    if (error) {
        probe_action_deinit(&action);
        return error;
    }
    vec_push(&site->actions, action);
    struct probe_action *at = vec_last(&site->actions);
    for (; at > site->actions.at && at[-1].role > action.role; at--)
        at[0] = at[-1];
    *at = action;
    return NULL;
}

struct fetch probe_plan_value(struct probe_plan *plan, struct fetch fetch,
                              const struct value_spec *value) {
    fetch.name = strtab_keep(&plan->strings, value->name);
    if (!value->has_type)
        return fetch;
    if (value->type == VALUE_STRING && (!fetch_is_by_kernel(&fetch) || fetch.size != 8))
        fetch.kind = FETCH_UNAVAILABLE;
    /* A type can narrow an integer, but a float must have the size that the note gives. */
    if (value->type == VALUE_REAL && value->size != fetch.size)
        fetch.kind = FETCH_UNAVAILABLE;
    fetch.type = value->type;
    fetch.size = MIN(fetch.size, value->size);
    return fetch;
}

void probe_plan_warn(struct probe_plan *plan, const char *what, const text_list *names) {
    if (!names->count)
        return;
    AUTO_FREE char *list = probe_name_list(names);
    vec_push(&plan->warnings, xasprintf("%s: %s", what, list));
}
