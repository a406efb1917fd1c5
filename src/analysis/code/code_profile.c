#include "analysis/code/code_profile.h"

#include "analysis/categories/cpu_time.h"
#include "analysis/query/profile.h"
#include "model/origins.h"

enum {
    TALLIES_PER_BLOCK = 256
};

struct frame_tallies {
    frame_id key;
    struct tally *tallies;
};

struct tally *code_profile_tallies(struct code_profile *code) {
    size_t place = code->tallies_given++ % TALLIES_PER_BLOCK;
    if (!place)
        vec_push(&code->blocks, xcalloc(TALLIES_PER_BLOCK * code->width, sizeof(struct tally)));
    return *vec_last(&code->blocks) + place * code->width;
}

double code_profile_share(const struct code_profile *code, const struct tally *tallies,
                          const struct tally *whole) {
    double largest = 0;
    for (size_t i = 0; i < code->width; i++)
        largest = MAX(largest, whole[i].weight ? percent_of(tallies[i].weight, whole[i].weight)
                                               : percent_of(tallies[i].samples, whole[i].samples));
    return largest;
}

int code_profile_compare(const struct code_profile *code, const struct tally *a,
                         const struct tally *b) {
    for (size_t i = 0; i < code->width; i++)
        if (a[i].weight != b[i].weight)
            return COMPARE(b[i].weight, a[i].weight);
    return 0;
}

void code_profile_begin(struct code_profile *code, struct run *run, size_t width) {
    *code = (struct code_profile){.run = run, .width = width};
    code->totals = code_profile_tallies(code);
}

void code_profile_add(struct code_profile *code, frame_id frame, size_t column,
                      struct tally tally) {
    struct frame_tallies *entry = map_put(&code->frames, frame);
    if (!entry->tallies)
        entry->tallies = code_profile_tallies(code);
    tally_add(&entry->tallies[column], tally);
}

static int by_address(const void *left, const void *right) {
    const struct code_spot *a = left, *b = right;
    return COMPARE(a->addr, b->addr);
}

static int by_heat(const void *left, const void *right, void *code) {
    const struct hot_function *a = left, *b = right;
    int order = code_profile_compare(code, a->self, b->self);
    return order ? order : COMPARE(a->symbol, b->symbol);
}

void code_profile_finish(struct code_profile *code) {
    const struct dict *dict = code->run->dict;
    AUTO_FREE uint32_t *place_after = xcalloc(dict->symbols.count, sizeof *place_after);
    vec_each (entry, &code->frames) {
        const struct frame *frame = &dict->frames.at[entry->key];
        if (!place_after[frame->symbol]) {
            vec_push(&code->functions, (struct hot_function){.symbol = frame->symbol,
                                                             .self = code_profile_tallies(code)});
            place_after[frame->symbol] = (uint32_t)code->functions.count;
        }
        struct hot_function *function = &code->functions.at[place_after[frame->symbol] - 1];
        function->is_chosen |= run_chooses_frame(code->run, frame);
        function->uses_offsets |= !!(frame->key.flags & FRAME_OFFSET);
        code_profile_sum(code, function->self, entry->tallies);
        vec_push(&function->spots,
                 (struct code_spot){frame_code_addr(frame->key.addr, frame->key.flags),
                                    frame->location, entry->tallies});
    }
    code_profile_prune(code);
    vec_each (function, &code->functions)
        vec_sort(&function->spots, by_address);
    if (code->functions.count)
        qsort_r(code->functions.at, code->functions.count, sizeof *code->functions.at, by_heat,
                code);
}

struct error *code_profile_init(struct code_profile *code, struct run *run) {
    const struct profile *profile;
    TRY(profile_of(run, &profile));
    code_profile_begin(code, run, run->events.count);
    code->profile = profile;
    event_id time = cpu_time_event(run);
    code->has_time = time != NO_EVENT && cpu_time_is_measured_by(run->dict, time);
    AUTO_FREE size_t *column_of = xcalloc(run->dict->events.count, sizeof *column_of);
    for (size_t column = 0; column < code->width; column++) {
        column_of[run->events.at[column]] = column;
        code->totals[column] = profile->totals[run->events.at[column]];
    }
    code->time_column = time == NO_EVENT ? 0 : column_of[time];
    vec_each (entry, &profile->entries)
        code_profile_add(code, run->dict->stacks.at[entry->key.stack].key.frame,
                         column_of[entry->key.event], entry->tally);
    code_profile_finish(code);
    return NULL;
}

static void function_deinit(struct hot_function *function) {
    vec_free(&function->spots);
    vec_free(&function->instructions);
    free(function->steps);
}

void code_profile_keep(struct code_profile *code, size_t count) {
    while (code->functions.count > count)
        function_deinit(&code->functions.at[--code->functions.count]);
}

void code_profile_prune(struct code_profile *code) {
    size_t kept = 0;
    vec_each (function, &code->functions) {
        if (function->is_chosen)
            code->functions.at[kept++] = *function;
        else
            function_deinit(function);
    }
    code->functions.count = kept;
}

void code_profile_deinit(struct code_profile *code) {
    code_profile_keep(code, 0);
    vec_free(&code->functions);
    map_free(&code->frames);
    vec_each (block, &code->blocks)
        free(*block);
    vec_free(&code->blocks);
}

bool code_profile_can_have_code(const struct code_profile *code,
                                const struct hot_function *function) {
    const struct dict *dict = code->run->dict;
    return dict->symbols.at[function->symbol].size &&
           dict_symbol_is_in_file(dict, function->symbol);
}

location_id code_profile_locate(const struct code_profile *code,
                                const struct hot_function *function, uint64_t addr) {
    const struct dict *dict = code->run->dict;
    const struct code *kept = map_get(&dict->codes, function->symbol);
    uint64_t offset = addr - dict->symbols.at[function->symbol].key.start;
    if (!kept || offset >= kept->bytes.count)
        return 0;
    size_t low = 0, high = kept->lines.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (kept->lines.at[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? kept->lines.at[low - 1].location : 0;
}

void code_profile_fetch(struct code_profile *code, const struct disassembler *disassembler) {
    struct dict *dict = code->run->dict;
    size_t symbols = dict->symbols.count;
    vec_each (function, &code->functions) {
        const struct code *kept = map_get(&dict->codes, function->symbol);
        if (code_profile_can_have_code(code, function) && (!kept || !kept->lines.count))
            disassembler->fetch_code(disassembler, dict, function->symbol);
        vec_each (spot, &function->spots)
            if (!spot->location)
                spot->location = code_profile_locate(code, function, spot->addr);
    }
    if (dict->symbols.count > symbols)
        run_adopt_symbols(code->run);
}

static void add_steps(struct code_profile *code, struct hot_function *function) {
    const instruction_list *list = &function->instructions;
    const struct tally *none = code_profile_tallies(code);
    function->steps = xcalloc(list->count, sizeof *function->steps);
    for (size_t i = 0; i < list->count; i++)
        function->steps[i] = (struct code_step){
            code_profile_locate(code, function, list->at[i].addr), .tallies = none};
    struct tally *sums = NULL;
    vec_each (spot, &function->spots) {
        size_t i = instruction_index(list, spot->addr);
        if (i == list->count)
            continue;
        if (function->steps[i].tallies == none)
            function->steps[i].tallies = sums = code_profile_tallies(code);
        if (sums)
            code_profile_sum(code, sums, spot->tallies);
    }
}

/* NULL unless the frame is in a function that was decoded. */
static struct code_step *step_of(struct hot_function *const *of_symbol, const struct frame *frame) {
    struct hot_function *function = of_symbol[frame->symbol];
    if (!function)
        return NULL;
    size_t i = instruction_index(&function->instructions,
                                 frame_code_addr(frame->key.addr, frame->key.flags));
    return i < function->instructions.count ? &function->steps[i] : NULL;
}

static void add_calls(const struct code_profile *code, struct hot_function *const *of_symbol) {
    const struct dict *dict = code->run->dict;
    AUTO_FREE struct tally *totals = xcalloc(dict->stacks.count, sizeof *totals);
    AUTO_FREE uint64_t *largest = xcalloc(dict->frames.count, sizeof *largest);
    vec_each (entry, &code->profile->entries)
        if (entry->key.event == code->run->events.at[code->time_column])
            tally_add(&totals[entry->key.stack], entry->tally);
    for (stack_id stack = (stack_id)dict->stacks.count; --stack;) {
        stack_id parent = dict_stack_parent(dict, stack);
        frame_id caller = dict->stacks.at[parent].key.frame;
        tally_add(&totals[parent], totals[stack]);
        struct code_step *step = step_of(of_symbol, &dict->frames.at[caller]);
        if (!step || !(dict->frames.at[caller].key.flags & FRAME_RETURN))
            continue;
        tally_add(&step->called, totals[stack]);
        if (totals[stack].weight > largest[caller]) {
            largest[caller] = totals[stack].weight;
            step->sampled_callee = dict_stack_symbol(dict, stack);
        }
    }
}

static void mark_seen(struct code_profile *code) {
    const struct dict *dict = code->run->dict;
    AUTO_FREE struct hot_function **of_symbol = xcalloc(dict->symbols.count, sizeof(void *));
    vec_each (function, &code->functions)
        of_symbol[function->symbol] = function;
    vec_each (frame, &dict->frames) {
        struct code_step *step = step_of(of_symbol, frame);
        if (step)
            step->was_seen = true;
    }
    if (code->profile && code->functions.count)
        add_calls(code, of_symbol);
}

static struct error *decode_arch(struct code_profile *code, const struct disassembler *disassembler,
                                 enum arch arch) {
    const struct dict *dict = code->run->dict;
    enum arch usual = origins_whole(dict).arch;
    AUTO(vec_free) VEC(struct disasm_piece) pieces = {0};
    AUTO(vec_free) u32_list owners = {0};
    vec_each (function, &code->functions) {
        const struct code *kept = map_get(&dict->codes, function->symbol);
        if (!kept || (kept->arch ? kept->arch : usual) != arch)
            continue;
        vec_push(&pieces, (struct disasm_piece){dict->symbols.at[function->symbol].key.start,
                                                kept->bytes.at, kept->bytes.count});
        vec_push(&owners, (uint32_t)(function - code->functions.at));
    }
    struct error *error =
        pieces.count ? disassembler->decode(disassembler, arch, pieces.at, pieces.count) : NULL;
    for (size_t i = 0; i < pieces.count; i++) {
        struct hot_function *function = &code->functions.at[owners.at[i]];
        function->arch = arch;
        function->instructions = pieces.at[i].instructions;
        if (error)
            vec_free(&function->instructions);
        add_steps(code, function);
    }
    return error;
}

struct error *code_profile_decode(struct code_profile *code,
                                  const struct disassembler *disassembler) {
    for (enum arch arch = ARCH_UNKNOWN; arch < ARCH_COUNT; arch++)
        TRY(decode_arch(code, disassembler, arch));
    mark_seen(code);
    return NULL;
}

struct entry_point {
    struct {
        uint64_t addr, image;
    } key;
    symbol_id symbol;
};

static bool leaves_directly(const struct hot_function *function, size_t index) {
    const struct instruction *instruction = &function->instructions.at[index];
    if (instruction->flow == FLOW_CALL)
        return instruction->target && instruction->operands[0] != '*';
    return instruction_jumps(instruction) &&
           instruction_index(&function->instructions, instruction->target) ==
               function->instructions.count;
}

/* The recording knows the callees that were sampled, and the binary knows the rest. */
void code_profile_name_callees(struct code_profile *code, const struct disassembler *disassembler) {
    struct dict *dict = code->run->dict;
    AUTO(map_free) MAP(struct entry_point) entries = {0};
    vec_each (frame, &dict->frames) {
        const struct symbol *symbol = &dict->symbols.at[frame->symbol];
        if (symbol->size)
            map_put(&entries, symbol->key.start, symbol->key.image)->symbol = frame->symbol;
    }
    vec_each (function, &code->functions) {
        image_id image = dict_symbol_image(dict, function->symbol);
        for (size_t i = 0; i < function->instructions.count; i++) {
            if (!leaves_directly(function, i))
                continue;
            uint64_t target = function->instructions.at[i].target;
            struct entry_point *entry = map_put(&entries, target, image);
            if (!entry->symbol && !function->uses_offsets)
                entry->symbol = disassembler->function_at(disassembler, dict, image, target);
            if (dict->symbols.at[entry->symbol].kind != SYMBOL_UNKNOWN)
                function->steps[i].callee = entry->symbol;
        }
    }
    run_adopt_symbols(code->run);
}

static void add_pair(const struct code_profile *code, const struct tally *tallies, size_t column,
                     struct table *table) {
    table_int(table, (int64_t)tallies[column].samples);
    table_real(table, code_profile_percent(code, tallies, column));
}

void code_profile_add_cells(const struct code_profile *code, const struct tally *tallies,
                            struct table *table) {
    for (size_t column = 0; column < code->width; column++)
        add_pair(code, tallies, column, table);
}

void code_profile_add_nested_columns(const struct report *report, struct table *table) {
    vec_each (event, &report->events) {
        const char *above = report->events.count > 1 ? event->label : NULL;
        table_column(table, "samples", event->label, "samples", above, COLUMN_INT,
                     COLUMN_IN_ARRAY | COLUMN_OPTIONAL);
        table_column(table, "percent", event->label, "self %", above, COLUMN_PERCENT,
                     COLUMN_IN_ARRAY);
        table_column(table, "total_samples", event->label, NULL, above, COLUMN_INT,
                     COLUMN_IN_ARRAY | COLUMN_DATA_ONLY);
        table_column(table, "total_percent", event->label, "total %", above, COLUMN_PERCENT,
                     COLUMN_IN_ARRAY);
    }
}

void code_profile_add_nested_cells(const struct code_profile *code, const struct tally *self,
                                   const struct tally *total, struct table *table) {
    for (size_t column = 0; column < code->width; column++) {
        add_pair(code, self, column, table);
        add_pair(code, total, column, table);
    }
}
