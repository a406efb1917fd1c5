/* A run's own samples by function and address, and the instructions behind them: what annotated
 * code (annotation.h) and loops (loops.h) are made from.
 *
 *     AUTO(code_profile_deinit) struct code_profile code = {0};
 *     TRY(code_profile_init(&code, run));
 *     code_profile_keep(&code, 20);
 *     code_profile_fetch(&code, options->disassembler);
 *     TRY(code_profile_decode(&code, options->disassembler));
 *     vec_each (function, &code.functions)
 *         ...;
 *
 * Every `struct tally *` here and in those two headers points to `width` tallies: one for each of
 * `run->events`, unless the columns were given to code_profile_begin. */
#pragma once
#include "analysis/query/report.h"
#include "model/disassembler.h"

/* An address that was sampled. */
struct code_spot {
    uint64_t addr;
    location_id location; /* 0 if it has no line */
    struct tally *tallies;
};

/* What is known about one instruction. */
struct code_step {
    location_id location;
    symbol_id callee; /* where it calls or jumps to; see code_profile_name_callees */
    bool was_seen;    /* it was sampled, or is a call that some stack passes through */
    const struct tally *tallies;
    /* Of a call: the time below it, and the function that has the largest single part of that. */
    struct tally called;
    symbol_id sampled_callee;
};

struct hot_function {
    symbol_id symbol;
    bool is_chosen;     /* by --image and --symbol, itself or through a function inlined into it */
    bool uses_offsets;  /* its addresses are file offsets, as the binary was missing */
    struct tally *self; /* all of its spots */
    VEC(struct code_spot) spots; /* by address */

    /* After code_profile_decode, and only if its code was found. */
    enum arch arch;
    instruction_list instructions;
    struct code_step *steps; /* one for each instruction */
};

struct code_profile {
    struct run *run; /* borrowed */
    size_t width;
    struct tally *totals;               /* what percentages are of */
    VEC(struct hot_function) functions; /* the chosen ones, hottest first */

    /* Only after code_profile_init. */
    const struct profile *profile;
    size_t time_column; /* that of the event which best stands for time... */
    bool has_time;      /* ...if any is a clock or counts cycles */

    /* Private. */
    MAP(struct frame_tallies) frames;
    VEC(struct tally *) blocks;
    size_t tallies_given;
};

/* Starts from all zeroes. Call code_profile_deinit afterwards, also on failure. */
MUST_CHECK struct error *code_profile_init(struct code_profile *code, struct run *run);
void code_profile_deinit(struct code_profile *code);

/* Instead of code_profile_init, for other columns than events. The caller sets `totals`. */
void code_profile_begin(struct code_profile *code, struct run *run, size_t width);
void code_profile_add(struct code_profile *code, frame_id frame, size_t column, struct tally tally);
void code_profile_finish(struct code_profile *code);

/* Drops all but the first `count` functions. */
void code_profile_keep(struct code_profile *code, size_t count);
/* Drops the functions whose `is_chosen` the caller has cleared. */
void code_profile_prune(struct code_profile *code);
/* Gets the code and lines that the recording lacks from binaries that are still there. */
void code_profile_fetch(struct code_profile *code, const struct disassembler *disassembler);
/* Disassembles the functions that have code, all in one go. If no disassembler is installed, the
 * error's system_code is ENOENT and it names the package; spots are still good for source lines. */
MUST_CHECK struct error *code_profile_decode(struct code_profile *code,
                                             const struct disassembler *disassembler);
/* Then sets the steps' `callee`. Loops are surer with it, as some functions never return. */
void code_profile_name_callees(struct code_profile *code, const struct disassembler *disassembler);

/* Whether the function lies in a file and has known bounds, unlike the kernel's and JIT code. */
bool code_profile_can_have_code(const struct code_profile *code,
                                const struct hot_function *function);
/* The location of any address in a function whose code is known; else 0. */
location_id code_profile_locate(const struct code_profile *code,
                                const struct hot_function *function, uint64_t addr);

/* Zeroed tallies that live as long as the profile. */
struct tally *code_profile_tallies(struct code_profile *code);

static inline void code_profile_sum(const struct code_profile *code, struct tally *sums,
                                    const struct tally *tallies) {
    for (size_t i = 0; i < code->width; i++)
        tally_add(&sums[i], tallies[i]);
}

static inline double code_profile_percent(const struct code_profile *code,
                                          const struct tally *tallies, size_t column) {
    return percent_of(tallies[column].weight, code->totals[column].weight);
}

/* The largest share that `tallies` has of `whole` in any column. Above 0 if there is a sample. */
double code_profile_share(const struct code_profile *code, const struct tally *tallies,
                          const struct tally *whole);
/* For sorting, heaviest first: by the first column in which the two differ. */
int code_profile_compare(const struct code_profile *code, const struct tally *a,
                         const struct tally *b);

/* The cells for report_add_event_columns. */
void code_profile_add_cells(const struct code_profile *code, const struct tally *tallies,
                            struct table *table);
/* Those columns, and after each pair total_samples[] and total_percent[], for a row that has other
 * code nested in it. */
void code_profile_add_nested_columns(const struct report *report, struct table *table);
void code_profile_add_nested_cells(const struct code_profile *code, const struct tally *self,
                                   const struct tally *total, struct table *table);
