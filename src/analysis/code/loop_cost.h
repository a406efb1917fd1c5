/* The cycles that a turn takes: by round figures that hold for most processors, by counters, and by
 * llvm-mca's model of the recorded one. The models take all data to be in the first cache. */
#pragma once
#include "analysis/code/chains.h"

/* If no instruction waited for another or for the divider. */
double loop_cost_of_work(const struct turn *turn);
double loop_cost_of_divider(const struct turn *turn, const struct values *values);
/* NaN unless cycles and instructions were both sampled often enough, and all turns are alike. */
double loop_cost_measured(const struct code_profile *code, const struct loop *loop,
                          const struct turn *turn);
/* The largest part of its time, from 0 to 1, that a loop could save if it did the same arithmetic
 * on the same bytes with full vectors of `machine_bits`, no chain and no divisions. */
double loop_cost_saving(const struct turn *turn, const struct values *values, double chain_cycles,
                        double measured_cycles, uint32_t machine_bits);

struct modelled_cost {
    double cycles;         /* NaN if there is no model of this loop */
    const char *limit;     /* "chain", "divider", "port" or "front_end"; static */
    const char *processor; /* LLVM's name for it; static. NULL if the recording does not say */
};

/* Fails if llvm-mca is not installed. */
MUST_CHECK struct error *loop_cost_model(const struct code_profile *code,
                                         const struct hot_function *function,
                                         const struct turn *turn, const struct chain *chain,
                                         const struct disassembler *disassembler,
                                         struct modelled_cost *ret);
