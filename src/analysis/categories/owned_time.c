#include "analysis/categories/owned_time.h"

#include "analysis/categories/mpi_names.h"

struct stand_in {
    struct {
        image_id image;
        uint32_t category, flags, matches, mpi_call;
    } key;
    stack_id stack;
};

/* By stack id, to be freed. The empty stack stands only for itself. */
static stack_id *find_stand_ins(const struct run *run, const struct owner *owners) {
    AUTO(map_free) MAP(struct stand_in) firsts = {0};
    AUTO(strtab_deinit) struct strtab calls = {0};
    stack_id *stand_ins = mpi_names_by_stack(&calls, run->dict, owners); /* replaced in turn */
    for (stack_id stack = 1; stack < run->dict->stacks.count; stack++) {
        struct owner owner = owners[stack];
        struct stand_in *first =
            map_put(&firsts, owner.image, owner.category, owner.flags,
                    run->stack_match[stack] & MATCH_ANYWHERE, stand_ins[stack]);
        stand_ins[stack] = first->stack = first->stack ? first->stack : stack;
    }
    return stand_ins;
}

static void destroy(void *memo) {
    struct owned_time *owned = memo;
    cpu_time_deinit(&owned->time);
    map_free(&owned->shares);
    free(owned);
}

static void destroy_owners(void *memo) {
    free(memo);
}

static struct error *owners_of(struct run *run, const struct category_rules *rules,
                               enum attribution attribution, const struct owner **ret) {
    if ((*ret = run_recall(run, destroy_owners, attribution)))
        return NULL;
    struct owner *owners = owners_find(run->dict, rules, attribution);
    *ret = owners;
    return run_remember(run, (struct memo){destroy_owners, attribution, owners, true}, NULL);
}

struct error *owned_time_of(struct run *run, const struct category_rules *rules,
                            enum attribution attribution, const struct owned_time **ret) {
    if ((*ret = run_recall(run, destroy, attribution)))
        return NULL;
    const struct owner *all;
    TRY(owners_of(run, rules, attribution, &all));
    struct owned_time *owned = xcalloc(1, sizeof *owned);
    *ret = owned;
    owned->owners = all;
    AUTO_FREE stack_id *stand_ins = find_stand_ins(run, owned->owners);
    /* By leaf, all time in the kernel is System, whoever asked for it. */
    const struct owner *owners = attribution == ATTRIBUTE_OWNER ? owned->owners : NULL;
    return run_remember(run, (struct memo){destroy, attribution, owned},
                        cpu_time_init(&owned->time, run, owners, stand_ins, &owned->shares));
}
