#include "analysis/code/loop_cost.h"

#include <math.h>

#include "analysis/categories/cpu_time.h"
#include "base/text.h"
#include "model/origins.h"

enum {
    /* In a cycle. */
    INSTRUCTIONS = 4,
    LOADS = 2,
    FLOAT_OPERATIONS = 2,
    MOST_LOADS = 3,
    MOST_STORES = 2,
    MOST_OPERATIONS = 4,

    WIDEST_BITS = 512,
    MODEL_ERROR = 3, /* a loop that takes this many times its modelled cycles waits for memory */
    LEAST_COUNTER_SAMPLES = 50,
    SLACK_PERCENT = 15, /* of a loop's cycles: if nothing is so nearly full, it waits for a chain */
};

double loop_cost_of_work(const struct turn *turn) {
    double issue =
        ((double)turn->path.count - 1) / INSTRUCTIONS; /* the test and its jump are one */
    double arithmetic =
        (double)(turn->vectors.vector + turn->vectors.scalar_float) / FLOAT_OPERATIONS;
    return fmax(fmax(issue, arithmetic), fmax((double)turn->loads / LOADS, fmax(turn->stores, 1)));
}

double loop_cost_of_divider(const struct turn *turn, const struct values *values) {
    double cycles = 0;
    vec_each (index, &turn->path) {
        const struct operation *operation = &values->steps[*index].operation;
        double single = operation->action == ACTION_ROOT ? 5 : operation->is_float ? 3 : 6;
        if (operation_divides(operation))
            cycles += operation->element_bytes == 8 ? 1.6 * single : single;
    }
    return cycles;
}

static const struct tally *counted(const struct code_profile *code, const struct loop *loop,
                                   bool wants_cycles) {
    const struct dict *dict = code->run->dict;
    for (size_t column = 0; column < code->width; column++) {
        event_id event = code->run->events.at[column];
        const char *name = dict_event_name(dict, event);
        bool is_wanted =
            wants_cycles
                ? cpu_time_is_measured_by(dict, event) &&
                      !(dict->events.at[event].flags & EVENT_NANOSECONDS) && !strstr(name, "ref")
                : text_starts_with(name, "instructions") || strstr(name, "/instructions/");
        if (is_wanted && loop->self[column].samples >= LEAST_COUNTER_SAMPLES)
            return &loop->self[column];
    }
    return NULL;
}

static double whole_weight(const struct code_profile *code, const struct loop *loop,
                           const struct tally *tally) {
    event_id event = code->run->events.at[tally - loop->self];
    return (double)tally->weight * event_scale(&code->run->dict->events.at[event]);
}

double loop_cost_measured(const struct code_profile *code, const struct loop *loop,
                          const struct turn *turn) {
    const struct tally *cycles = counted(code, loop, true),
                       *instructions = counted(code, loop, false);
    if (!cycles || !instructions || turn->has_branches || turn->calls)
        return NAN;
    return whole_weight(code, loop, cycles) / whole_weight(code, loop, instructions) *
           (double)turn->path.count;
}

double loop_cost_saving(const struct turn *turn, const struct values *values, double chain_cycles,
                        double measured_cycles, uint32_t machine_bits) {
    double vector_bytes = (machine_bits ? machine_bits : WIDEST_BITS) / 8.0;
    double loaded = 0, stored = 0, element = 8;
    vec_each (access, &turn->accesses) {
        const struct operation *operation = &values->steps[access->instruction].operation;
        if (access->pattern == PATTERN_CONSTANT)
            continue;
        loaded += operation_loads(operation) * access->bytes;
        stored += operation_stores(operation) * access->bytes;
        element = fmin(element, access->bytes);
    }
    const struct vector_use *use = &turn->vectors;
    double computed = use->vector * (use->bits ? use->bits / 8.0 : vector_bytes) +
                      (use->scalar_float + use->scalar_integer) * element;
    double best =
        fmax(fmax(loaded / MOST_LOADS, stored / MOST_STORES), computed / MOST_OPERATIONS) /
        vector_bytes;
    double now =
        fmax(fmax(loop_cost_of_work(turn), chain_cycles), loop_cost_of_divider(turn, values));
    return fmax(now - best, 0) / fmax(now, measured_cycles / MODEL_ERROR);
}

static const char *processor_of(const struct dict *dict, const struct code_arch *arch) {
    const char *id = dict_text(dict, origins_whole(dict).cpu_id);
    for (const struct processor_name *at = arch->processors; at && at->ids; at++)
        if (text_matches(at->ids, id))
            return at->name;
    return NULL;
}

/* Addresses in the code become a label, as an assembler wants. */
static void write_turn(const struct hot_function *function, const struct turn *turn,
                       struct buffer *out) {
    buffer_text(out, "turn:\n");
    vec_each (index, &turn->path) {
        const struct instruction *instruction = &function->instructions.at[*index];
        const char *operands = instruction->operands, *comma = strrchr(operands, ',');
        if (text_starts_with(instruction->mnemonic, "nop"))
            buffer_text(out, "nop\n");
        else if (instruction_jumps(instruction) || text_starts_with(instruction->mnemonic, "adr"))
            buffer_printf(out, "%s %.*s turn\n", instruction->mnemonic,
                          comma ? (int)(comma + 1 - operands) : 0, operands);
        else
            buffer_printf(out, "%s %s\n", instruction->mnemonic, operands);
    }
}

struct error *loop_cost_model(const struct code_profile *code, const struct hot_function *function,
                              const struct turn *turn, const struct chain *chain,
                              const struct disassembler *disassembler, struct modelled_cost *ret) {
    const struct code_arch *arch = code_arch_of(function->arch);
    *ret = (struct modelled_cost){NAN, NULL, processor_of(code->run->dict, arch)};
    if (!ret->processor || turn->calls || turn->vectors.waits)
        return NULL;
    AUTO(buffer_deinit) struct buffer text = {0};
    write_turn(function, turn, &text);
    struct simulation run;
    TRY(disassembler->simulate(arch->triple, ret->processor, buffer_string(&text), &run));
    if (run.instructions != turn->path.count)
        return NULL;
    /* It takes no load to wait for a store. */
    ret->cycles = fmax(run.cycles, chain->passes_memory ? chain->cycles : 0);
    double fullest = fmax(run.port_cycles, run.dispatch_cycles);
    if (fullest < ret->cycles * (100 - SLACK_PERCENT) / 100 && 2 * chain->cycles >= ret->cycles)
        ret->limit = "chain";
    else if (run.dispatch_cycles > run.port_cycles)
        ret->limit = "front_end";
    else
        ret->limit = run.longest_use > 2 && 2 * run.longest_use * (turn->divisions + turn->roots) >=
                                                run.port_cycles
                         ? "divider"
                         : "port";
    return NULL;
}
