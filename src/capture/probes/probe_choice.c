#include "capture/probes/probe_choice.h"

#include "capture/probes/near_names.h"

void probe_choices_deinit(struct probe_choices *choices) {
    vec_each (choice, &choices->functions)
        vec_free(&choice->specs);
    vec_each (file, &choices->files)
        probe_names_deinit(&file->names);
    map_free(&choices->functions);
    map_free(&choices->files);
}

static const struct probe_names *names_of(struct probe_choices *choices, struct probe_file *file) {
    struct file_names *entry = map_get(&choices->files, file);
    if (!entry) {
        entry = map_put(&choices->files, file);
        probe_names_init(&entry->names, file->functions);
    }
    return &entry->names;
}

static struct error *no_match(struct probe_choices *choices, const struct probe_spec *spec,
                              const probe_file_list *searched) {
    AUTO(near_names_deinit) struct near_names near = {.pattern = spec->pattern};
    bool has_parameters = strchr(spec->pattern, '(');
    vec_each (file, searched) {
        const struct probe_names *names = names_of(choices, *file);
        vec_each (function, &names->functions)
            near_names_offer(&near, has_parameters ? function->full : function->bare);
    }
    AUTO_FREE char *hint = near_names_sentence(&near);
    return probe_plan_no_match(spec, "function", searched,
                               hint[0] ? hint
                                       : "\nIt may have been inlined, or its name stripped.");
}

static void choose(struct probe_choices *choices, struct probe_file *file,
                   const struct named_function *function, const struct probe_spec *spec) {
    struct function_choice *choice = map_put(&choices->functions, file, function->start);
    bool is_named = !strpbrk(spec->pattern, "*?[") && function->form != FORM_IFUNC;
    if (!choice->specs.count || (is_named && !choice->named_by))
        choice->function = *function;
    if (is_named && !choice->named_by)
        choice->named_by = spec;
    if (!choice->specs.count || *vec_last(&choice->specs) != spec)
        vec_push(&choice->specs, spec);
}

/* An offset counts from the start of the function itself, not of what was split off it. */
static bool applies(const struct probe_spec *spec, const struct named_function *function) {
    bool is_copy = function->form == FORM_PART || function->form == FORM_CLONE;
    if (spec->offset && is_copy)
        return !strcmp(spec->pattern, function->symbol);
    return probe_names_match(function, spec->pattern);
}

struct error *probe_choices_add(struct probe_choices *choices, const struct probe_spec *spec,
                                struct probe_files *files) {
    AUTO(vec_free) probe_file_list searched = {0};
    TRY(probe_plan_files(spec, files, &searched));
    bool found = false;
    vec_each (file, &searched) {
        const struct probe_names *names = names_of(choices, *file);
        vec_each (function, &names->functions)
            if (applies(spec, function)) {
                choose(choices, *file, function, spec);
                found = true;
            }
        if (choices->functions.count > PROBE_FUNCTION_LIMIT)
            return error_new("%s: more than %d functions match: narrow the pattern%s", spec->label,
                             PROBE_FUNCTION_LIMIT, spec->file ? "" : ", or add @FILE");
    }
    return found ? NULL : no_match(choices, spec, &searched);
}
