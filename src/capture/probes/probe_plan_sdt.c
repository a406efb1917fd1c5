/* The half of the planner that deals with SDT probes. */
#include "base/text.h"
#include "capture/probes/near_names.h"
#include "capture/probes/probe_operand.h"
#include "capture/probes/probe_plan.h"
#include "object/sdt.h"

/* Of several specs that match a site, the last one with values names them. */
struct choice {
    struct {
        struct probe_file *file;
        size_t note;
    } key;
    struct sdt_site site;
    const struct probe_spec *spec;
};

typedef MAP(struct choice) choice_map;

/* perf puts sdt_ before a provider's name. */
static bool matches(const struct probe_spec *spec, const struct sdt_site *site) {
    const char *provider = spec->provider;
    return (text_matches(provider, site->provider) ||
            (text_starts_with(provider, "sdt_") && text_matches(provider + 4, site->provider))) &&
           text_matches(spec->pattern, site->name);
}

static struct error *no_match(const struct probe_spec *spec, const probe_file_list *searched) {
    AUTO_FREE char *pattern = xasprintf("%s:%s", spec->provider, spec->pattern);
    AUTO(near_names_deinit) struct near_names near = {.pattern = pattern};
    vec_each (file, searched) {
        AUTO(vec_free) sdt_site_list sites = {0};
        sdt_read((*file)->object, &sites);
        vec_each (site, &sites) {
            AUTO_FREE char *name = xasprintf("%s:%s", site->provider, site->name);
            near_names_offer(&near, name);
        }
    }
    AUTO_FREE char *hint = near_names_sentence(&near);
    return probe_plan_no_match(spec, "SDT probe", searched, hint);
}

static struct error *choose(const struct probe_spec *spec, struct probe_files *files,
                            choice_map *choices) {
    AUTO(vec_free) probe_file_list searched = {0};
    TRY(probe_plan_files(spec, files, &searched));
    bool found = false;
    vec_each (file, &searched) {
        AUTO(vec_free) sdt_site_list sites = {0};
        sdt_read((*file)->object, &sites);
        vec_each (site, &sites) {
            if (!matches(spec, site))
                continue;
            struct choice *choice = map_put(choices, *file, (size_t)(site - sites.at));
            choice->site = *site;
            if (!choice->spec || spec->values.count)
                choice->spec = spec;
            found = true;
        }
    }
    return found ? NULL : no_match(spec, &searched);
}

static struct error *add_values(struct probe_plan *plan, const struct choice *choice,
                                struct probe_action *action) {
    AUTO(vec_free) fetch_list fetches = {0};
    operand_parse_site(choice->key.file->object, &choice->site, &fetches);
    fetches.count = MIN(fetches.count, PROBE_VALUE_LIMIT);

    vec_each (fetch, &fetches) {
        AUTO_FREE char *name = xasprintf("arg%td", fetch - fetches.at + 1);
        fetch->name = strtab_keep(&plan->strings, name);
    }
    vec_each (value, &choice->spec->values) {
        /* The probes that a glob matches need not all have the same arguments. */
        if (value->argument <= fetches.count) {
            struct fetch *fetch = &fetches.at[value->argument - 1];
            *fetch = probe_plan_value(plan, *fetch, value);
        } else if (!strcmp(choice->spec->pattern, choice->site.name)) {
            return error_new("%s: there is no arg%u, as the probe has %zu", choice->spec->label,
                             value->argument, fetches.count);
        }
    }
    vec_each (fetch, &fetches)
        vec_push(&action->values, *fetch);
    return NULL;
}

static void note_unavailable(struct probe_plan *plan, const struct probe_action *action,
                             struct strtab *ret) {
    vec_each (value, &action->values)
        if (value->kind == FETCH_UNAVAILABLE) {
            AUTO_FREE char *text =
                xasprintf("%s of %s", value->name, plan->table.probes.at[action->probe].name);
            strtab_add(ret, text);
        }
}

struct error *probe_plan_sdts(struct probe_plan *plan, const probe_spec_list *specs,
                              struct probe_files *files) {
    AUTO(map_free) choice_map choices = {0};
    vec_each (spec, specs)
        if (spec->kind == SPEC_SDT)
            TRY(choose(spec, files, &choices));

    AUTO(strtab_deinit) struct strtab unavailable = {0};
    vec_each (choice, &choices) {
        const struct sdt_site *site = &choice->site;
        if (!sdt_is_no_op(choice->key.file->object, site))
            return error_new("%s: the note for %s:%s in %s does not point at a no-op",
                             choice->spec->label, site->provider, site->name,
                             probe_file_name(choice->key.file));
        struct probe_action action = {ROLE_SDT, probe_plan_probe(plan, site->provider, site->name)};
        TRY(add_values(plan, choice, &action));
        note_unavailable(plan, &action, &unavailable);
        TRY(probe_plan_add(plan, choice->key.file, &(struct probe_site){site->elf_addr},
                           site->semaphore_addr, action));
    }
    AUTO(vec_free) text_list names = {0};
    vec_each (entry, &unavailable.entries)
        vec_push(&names, entry->text);
    probe_plan_warn(plan, "arguments that the kernel cannot fetch, at some sites or all", &names);
    return NULL;
}
