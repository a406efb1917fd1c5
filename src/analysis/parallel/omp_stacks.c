#include "analysis/parallel/omp_stacks.h"

#include "analysis/categories/owners.h"
#include "base/text.h"

static bool opens_region(const char *name) {
    return text_starts_with(name, "GOMP_parallel") || text_starts_with(name, "__kmpc_fork_") ||
           !strcmp(name, "GOMP_teams_reg") || !strcmp(name, "gomp_team_end");
}

static bool has_runtime(const struct dict *dict, const struct category_rules *rules) {
    for (image_id image = 0; image < dict->images.count; image++)
        if (owners_image_category(dict, rules, image) == CATEGORY_OMP)
            return true;
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        if (opens_region(dict_symbol_name(dict, symbol)))
            return true;
    return false;
}

static bool is_service(const struct owner *owner) {
    return owner->category >= CATEGORY_SYSTEM && owner->category <= CATEGORY_MEMORY;
}

bool omp_is_nameless_gomp(const struct dict *dict, stack_id stack) {
    symbol_id symbol = dict_stack_symbol(dict, stack);
    return dict->symbols.at[symbol].kind != SYMBOL_NAMED &&
           text_starts_with(dict_image_name(dict, dict_symbol_image(dict, symbol)), "libgomp");
}

static struct omp_place enter_runtime(const struct dict *dict, const struct owner *owners,
                                      const bool *is_site, stack_id stack, struct omp_place place) {
    stack_id parent = dict_stack_parent(dict, stack);
    const char *name = dict_symbol_name(dict, dict_stack_symbol(dict, stack));
    if (place.stage == OMP_IN_POOL || place.stage == OMP_IN_RUNTIME) {
        if (!place.entry && !strcmp(name, "__kmp_invoke_microtask"))
            place.fork = stack;
    } else if (is_site[parent] ||
               (place.stage == OMP_IN_CODE && !place.entry && !place.is_cut &&
                !is_service(&owners[parent]) && omp_is_nameless_gomp(dict, stack))) {
        place.site = parent;
        place.fork = opens_region(name) ? stack : 0;
        place.entry = 0;
        place.stage = OMP_IN_RUNTIME;
    } else if (place.stage == OMP_STARTING) {
        place.fork = stack;
        place.stage = OMP_IN_POOL;
    } else {
        place.stage = OMP_IN_RUNTIME;
    }
    return place;
}

static struct omp_place enter_code(stack_id stack, struct omp_place place) {
    if (place.stage == OMP_IN_POOL)
        place.worker_entry = stack;
    if (place.stage == OMP_IN_POOL || (place.stage == OMP_IN_RUNTIME && place.site) ||
        (place.stage == OMP_IN_RUNTIME && place.entry))
        place.entry = stack;
    place.stage = OMP_IN_CODE;
    return place;
}

struct omp_place *omp_places_find(const struct dict *dict, const struct category_rules *rules) {
    if (!has_runtime(dict, rules))
        return NULL;
    AUTO_FREE struct owner *owners = owners_find(dict, rules, ATTRIBUTE_LEAF);
    AUTO_FREE bool *is_site = xcalloc(dict->stacks.count, sizeof *is_site);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        stack_id parent = dict_stack_parent(dict, stack);
        if (parent > STACK_TRUNCATED && owners[stack].category == CATEGORY_OMP)
            is_site[parent] |= opens_region(dict_symbol_name(dict, dict_stack_symbol(dict, stack)));
    }
    struct omp_place *places = xcalloc(dict->stacks.count, sizeof *places);
    places[STACK_TRUNCATED].is_cut = true;
    for (stack_id stack = STACK_TRUNCATED + 1; stack < dict->stacks.count; stack++) {
        stack_id parent = dict_stack_parent(dict, stack);
        if (owners[stack].category == CATEGORY_OMP)
            places[stack] = enter_runtime(dict, owners, is_site, stack, places[parent]);
        else if (is_service(&owners[stack]) ||
                 (!parent &&
                  !strcmp(dict_symbol_name(dict, dict_stack_symbol(dict, stack)), UNJOINED_NAME)))
            places[stack] = places[parent];
        else
            places[stack] = enter_code(stack, places[parent]);
    }
    return places;
}
