#include "analysis/parallel/mpi_calls.h"

#include <ctype.h>

#include "base/text.h"

struct call_weight {
    struct {
        thread_id thread;
        uint32_t call; /* a name's id; 0 for none */
    } key;
    uint64_t weight;
};

struct gathering {
    struct time_visitor visitor;
    const struct run *run;
    const struct owner *owners;
    MAP(struct call_weight) weights;
};

/* The standard's name for a function of any binding; 0 if it is not named like a call. Open MPI's
 * Fortran binding is also known as ompi_allreduce_f, and its MPI_Finalize leaves no frame as it
 * jumps to ompi_mpi_finalize. */
static uint32_t call_name(struct strtab *names, const char *symbol) {
    static const char *const suffixes[] = {"_f08ts", "_f08", "_f"};
    if (!strcmp(symbol, "ompi_mpi_finalize"))
        symbol = "MPI_Finalize";
    bool is_binding = text_matches("ompi_*_f", symbol) || tolower((unsigned char)*symbol) == 'p';
    if (strncasecmp(symbol + is_binding, "mpi_", 4) != 0)
        return 0;
    const char *verb = symbol + is_binding + 4;
    AUTO_FREE char *name = xasprintf("MPI_%.*s", (int)strcspn(verb, "@.("), verb);
    size_t length = strlen(name);
    while (name[length - 1] == '_')
        name[--length] = '\0';
    for (size_t i = 4; i < length; i++)
        name[i] = (char)(i == 4 ? toupper : tolower)((unsigned char)name[i]);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_ends_with(name, suffixes[i]))
            return strtab_add_bytes(names, name, length - strlen(suffixes[i]));
    return strtab_add(names, name);
}

uint32_t *mpi_calls_by_stack(struct strtab *names, const struct dict *dict,
                             const struct owner *owners) {
    AUTO_FREE uint32_t *symbol_calls = xcalloc(dict->symbols.count, sizeof *symbol_calls);
    for (symbol_id symbol = 0; symbol < dict->symbols.count; symbol++)
        symbol_calls[symbol] = call_name(names, dict_symbol_name(dict, symbol));
    uint32_t *calls = xcalloc(dict->stacks.count, sizeof *calls);
    for (stack_id stack = 1; stack < dict->stacks.count; stack++) {
        calls[stack] = calls[dict_stack_parent(dict, stack)];
        if (!calls[stack] && owners[stack].category == CATEGORY_MPI)
            calls[stack] = symbol_calls[dict_stack_symbol(dict, stack)];
    }
    return calls;
}

static void add_share(struct time_visitor *visitor, const struct time_share *share) {
    struct gathering *gathering = (struct gathering *)visitor;
    if (gathering->owners[share->stack].category == CATEGORY_MPI &&
        gathering->run->stack_match[share->stack] & MATCH_ANYWHERE)
        map_put(&gathering->weights, share->thread, visitor->by_stack[share->stack])->weight +=
            share->tally.weight;
}

static int compare_calls(const void *left, const void *right) {
    const struct mpi_call *a = left, *b = right;
    int order = COMPARE(b->spread.weight, a->spread.weight);
    return order ? order : strcmp(a->name, b->name);
}

struct rank_call {
    struct {
        process_id process;
        uint32_t call;
    } key;
    thread_id thread;
    uint64_t weight;
    double seconds;
};

static void sum_by_rank(struct mpi_calls *calls, const struct gathering *gathering,
                        const struct cpu_time *time) {
    AUTO(map_free) MAP(struct rank_call) parts = {0};
    AUTO(map_free) MAP(struct { process_id key; }) ranks = {0};
    vec_each (entry, &gathering->weights) {
        process_id process = gathering->run->dict->threads.at[entry->key.thread].process;
        struct rank_call *part = map_put(&parts, process, entry->key.call);
        part->thread = entry->key.thread;
        part->weight += entry->weight;
        part->seconds += cpu_time_seconds(time, entry->key.thread, entry->weight);
        if (entry->key.call)
            map_put(&ranks, process);
    }
    AUTO_FREE struct time_spread *spreads = xcalloc(strtab_count(&calls->names), sizeof *spreads);
    vec_each (part, &parts)
        time_spread_add(&spreads[part->key.call], part->thread, part->weight, part->seconds);
    for (uint32_t id = 0; id < strtab_count(&calls->names); id++) {
        struct mpi_call call = {id ? strtab_text(&calls->names, id) : "[no call]", spreads[id]};
        if (!call.spread.weight)
            continue;
        if (call.spread.count < ranks.count)
            call.spread.min_seconds = 0;
        call.mean_seconds = call.spread.sum_seconds / (double)MAX(ranks.count, call.spread.count);
        vec_push(&calls->calls, call);
    }
    vec_sort(&calls->calls, compare_calls);
}

struct error *mpi_calls_init(struct mpi_calls *calls, struct run *run, const struct owner *owners) {
    *calls = (struct mpi_calls){0};
    bool uses_mpi = false;
    for (stack_id stack = 0; stack < run->dict->stacks.count; stack++)
        uses_mpi |= owners[stack].category == CATEGORY_MPI;
    if (!uses_mpi)
        return NULL;
    AUTO_FREE uint32_t *stack_calls = mpi_calls_by_stack(&calls->names, run->dict, owners);
    struct gathering gathering = {{add_share, stack_calls}, run, owners};
    AUTO(cpu_time_deinit) struct cpu_time time;
    struct error *error = cpu_time_init(&time, run, owners, &gathering.visitor);
    sum_by_rank(calls, &gathering, &time);
    map_free(&gathering.weights);
    return error;
}

void mpi_calls_deinit(struct mpi_calls *calls) {
    vec_free(&calls->calls);
    strtab_deinit(&calls->names);
}
