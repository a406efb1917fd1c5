#include "oprofile/op_profile.h"

#include "analysis/query/scan.h"
#include "base/text.h"
#include "model/executions.h"
#include "model/origins.h"

#define NO_ROW UINT32_MAX

void op_choice_deinit(struct op_choice *choice) {
    owned_text_list *lists[] = {&choice->images,    &choice->excluded_images,
                                &choice->libraries, &choice->excluded_libraries,
                                &choice->symbols,   &choice->excluded_symbols};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        text_list_free(lists[i]);
    vec_free(&choice->counts);
    vec_free(&choice->unit_masks);
    filter_deinit(&choice->filter);
}

bool op_choice_keeps_event(const struct op_choice *choice, const struct event *event) {
    return filter_in_ranges(&choice->counts, (int64_t)event->period) &&
           filter_in_ranges(&choice->unit_masks, event->unit_mask);
}

bool op_names_path(const owned_text_list *patterns, const char *path) {
    return patterns->count && (filter_matches_name(patterns, path) ||
                               filter_matches_name(patterns, text_base_name(path)));
}

bool op_choice_keeps_image(const struct op_choice *choice, const char *application,
                           const char *image) {
    bool is_named = op_names_path(&choice->images, application) ||
                    (!choice->libraries.count && op_names_path(&choice->images, image));
    return (is_named || !choice->images.count) &&
           (!choice->libraries.count || op_names_path(&choice->libraries, image)) &&
           !op_names_path(&choice->excluded_images, application) &&
           !op_names_path(&choice->excluded_images, image) &&
           !op_names_path(&choice->excluded_libraries, image) &&
           (!choice->only_applications || !strcmp(application, image));
}

void op_profile_deinit(struct op_profile *profile) {
    void *maps[] = {&profile->columns, &profile->rows, &profile->addresses, &profile->calls,
                    &profile->cells};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    vec_free(&profile->order);
    strtab_deinit(&profile->strings);
}

struct placement {
    struct {
        uint32_t application; /* its path, in the profile's strings */
        symbol_id symbol;
    } key;
    uint32_t row; /* plus one; NO_ROW if it is not chosen */
};

struct namesake {
    struct {
        uint32_t application, image, name;
    } key;
    uint32_t count;
};

struct stack_sum {
    struct {
        uint32_t application, column;
        stack_id stack;
    } key;
    struct tally tally;
};

struct application {
    struct {
        image_id program;
        string_id name; /* the process's, where its program is not known */
    } key;
    uint32_t path; /* in the profile's strings */
};

struct builder {
    struct op_profile *profile;
    const struct op_choice *choice;
    const struct dict *dict;
    bool *has_symbols; /* by image */
    struct execution_index executions;
    MAP(struct application) applications;
    MAP(struct placement) placements;
    MAP(struct namesake) namesakes;
    MAP(struct stack_sum) sums;
};

/* A library always has its exports, so its other functions are shown by their ranges. */
static void find_symbols(struct builder *builder) {
    const struct dict *dict = builder->dict;
    builder->has_symbols = xcalloc(dict->images.count, sizeof(bool));
    vec_each (symbol, &dict->symbols) {
        bool is_own_name =
            symbol->kind == SYMBOL_NAMED && !text_ends_with(dict_text(dict, symbol->name), "@plt");
        bool is_library = dict->images.at[symbol->key.image].kind != IMAGE_PROGRAM;
        builder->has_symbols[symbol->key.image] |=
            is_own_name || (is_library && symbol->kind == SYMBOL_RANGE);
    }
}

static uint32_t application_of(struct builder *builder, const struct record *sample) {
    const struct dict *dict = builder->dict;
    process_id process = dict->threads.at[sample->thread].process;
    image_id program = execution_index_program(&builder->executions, process, sample->time_ns);
    string_id name = program ? 0 : dict->processes.at[process].name;
    struct application *application = map_put(&builder->applications, program, name);
    if (!application->path)
        application->path =
            strtab_add(&builder->profile->strings,
                       dict_text(dict, program ? dict->images.at[program].path : name));
    return application->path;
}

static const char *image_path(struct builder *builder, image_id id) {
    const struct image *image = &builder->dict->images.at[id];
    const char *name = dict_image_name(builder->dict, id);
    if (image->kind == IMAGE_KERNEL)
        return builder->has_symbols[id] ? "kallsyms" : "no-vmlinux";
    if (image->kind == IMAGE_MODULE) {
        struct strtab *strings = &builder->profile->strings;
        name += *name == '[';
        return strtab_text(strings, strtab_add_bytes(strings, name, strcspn(name, "]")));
    }
    return image->kind == IMAGE_JIT ? "anon"
           : image->path            ? dict_text(builder->dict, image->path)
                                    : name;
}

static uint32_t shown_path(struct builder *builder, const char *path) {
    return strtab_add(&builder->profile->strings,
                      builder->choice->full_paths ? path : text_base_name(path));
}

static uint32_t make_row(struct builder *builder, uint32_t application_path, symbol_id id) {
    const struct op_choice *choice = builder->choice;
    struct op_profile *profile = builder->profile;
    const struct symbol *symbol = &builder->dict->symbols.at[id];
    const char *image = image_path(builder, symbol->key.image);
    const char *application = strtab_text(&profile->strings, application_path);
    bool is_bare = !builder->has_symbols[symbol->key.image];
    const char *name =
        is_bare ? "(no symbols)"
                : dict_text(builder->dict, choice->raw_names ? symbol->key.raw_name : symbol->name);
    if (!op_choice_keeps_image(choice, application, image) ||
        !filter_matches_name(&choice->symbols, name) ||
        (choice->excluded_symbols.count && filter_matches_name(&choice->excluded_symbols, name)))
        return NO_ROW;

    uint32_t image_name = shown_path(builder, image), name_id = strtab_add(&profile->strings, name);
    uint32_t app = choice->merge_libraries ? image_name : shown_path(builder, application);
    /* With libraries merged, the same symbol comes back under other applications. */
    struct placement *merged = map_put(&builder->placements, UINT32_MAX - app, id);
    if (!merged->row) {
        uint32_t namesake =
            is_bare ? 0 : map_put(&builder->namesakes, app, image_name, name_id)->count++;
        merged->row = map_intern(&profile->rows, app, image_name, name_id, namesake) + 1;
    }
    struct op_row *row = &profile->rows.at[merged->row - 1];
    row->application = strtab_text(&profile->strings, app);
    row->image = strtab_text(&profile->strings, image_name);
    row->name = strtab_text(&profile->strings, name_id);
    row->vma = is_bare ? 0 : symbol->key.start;
    return merged->row;
}

static uint32_t row_of(struct builder *builder, uint32_t application, symbol_id symbol) {
    const struct placement *known = map_get(&builder->placements, application, symbol);
    uint32_t row = known ? known->row : make_row(builder, application, symbol);
    map_put(&builder->placements, application, symbol)->row = row;
    return row == NO_ROW ? NO_ROW : row - 1;
}

static const char *place_of(struct builder *builder, location_id id) {
    const struct location_key *location = &builder->dict->locations.at[id].key;
    if (!location->file)
        return NULL;
    const char *path = dict_text(builder->dict, builder->dict->files.at[location->file].key);
    AUTO_FREE char *place = xasprintf(
        "%s:%u", builder->choice->full_paths ? path : text_base_name(path), location->line);
    return strtab_keep(&builder->profile->strings, place);
}

/* Its first line if its code was kept, or else one that was sampled. */
static const char *place_of_function(struct builder *builder, const struct frame *frame) {
    const struct code *code = map_get(&builder->dict->codes, frame->symbol);
    location_id id = code && code->lines.count ? code->lines.at[0].location : frame->location;
    while (builder->dict->locations.at[id].key.outer)
        id = builder->dict->locations.at[id].key.outer;
    return place_of(builder, id);
}

static void add_cell(struct builder *builder, enum op_kind kind, uint32_t index,
                     const struct stack_sum *sum) {
    tally_add(&map_put(&builder->profile->cells, kind, index, sum->key.column)->tally, sum->tally);
}

static void add_calls(struct builder *builder, const struct stack_sum *sum) {
    const struct dict *dict = builder->dict;
    uint32_t callee = NO_ROW, walk = map_index(&builder->sums, sum) + 1;
    for (stack_id at = sum->key.stack; at > STACK_TRUNCATED; at = dict_stack_parent(dict, at)) {
        uint32_t caller = row_of(builder, sum->key.application, dict_stack_symbol(dict, at));
        if (caller != NO_ROW && callee != NO_ROW) {
            struct op_part *call = map_put(&builder->profile->calls, caller, callee, 0);
            if (call->last_walk != walk)
                add_cell(builder, OP_CALL, map_index(&builder->profile->calls, call), sum);
            call->last_walk = walk;
        }
        callee = caller;
    }
}

static void add_sum(struct builder *builder, const struct stack_sum *sum) {
    struct op_profile *profile = builder->profile;
    const struct frame *frame = dict_stack_frame(builder->dict, sum->key.stack);
    if (builder->choice->with_calls)
        add_calls(builder, sum);
    uint32_t row = row_of(builder, sum->key.application, frame->symbol);
    if (row == NO_ROW)
        return;
    tally_add(&profile->columns.at[sum->key.column].total, sum->tally);
    add_cell(builder, OP_ROW, row, sum);
    if (!profile->rows.at[row].place)
        profile->rows.at[row].place = place_of_function(builder, frame);
    if (builder->choice->with_frames)
        add_cell(builder, OP_FRAME, builder->dict->stacks.at[sum->key.stack].key.frame, sum);
    if (!builder->choice->with_addresses)
        return;
    struct op_part *address = map_put(&profile->addresses, row, 0, frame->key.addr);
    address->place = place_of(builder, frame->location);
    add_cell(builder, OP_ADDRESS, map_index(&profile->addresses, address), sum);
}

static enum op_split split_of(const struct dict *dict, const struct op_choice *choice) {
    if (origins_any_has(dict, ORIGIN_BY_CPU) && !choice->merge_cpus)
        return OP_BY_CPU;
    if (!origins_any_has(dict, ORIGIN_BY_THREAD) || choice->merge_processes)
        return OP_UNSPLIT;
    return choice->merge_threads ? OP_BY_PROCESS : OP_BY_THREAD;
}

static struct error *gather(struct builder *builder, struct run *run) {
    struct op_profile *profile = builder->profile;
    const struct dict *dict = builder->dict;
    bool may_fold = profile->split != OP_BY_CPU && !builder->executions.depends_on_time;
    struct scan scan = scan_begin(run, KIND(RECORD_SAMPLE), may_fold ? SCAN_FOLD : 0);
    scan_each (sample, &scan) {
        if (!op_choice_keeps_event(builder->choice, &dict->events.at[sample->event]))
            continue;
        const struct thread *thread = &dict->threads.at[sample->thread];
        int32_t groups[] = {[OP_BY_CPU] = (int32_t)sample->cpu,
                            [OP_BY_THREAD] = thread->tid,
                            [OP_BY_PROCESS] = dict->processes.at[thread->process].pid};
        uint32_t column = map_intern(&profile->columns, profile->run_count, groups[profile->split],
                                     sample->event);
        profile->columns.at[column].dict = dict;
        tally_add(
            &map_put(&builder->sums, application_of(builder, sample), column, sample->stack)->tally,
            (struct tally){sample->count, sample->weight});
    }
    return scan_end(&scan);
}

static int by_key(const void *left, const void *right, void *context) {
    const struct op_column *columns = context;
    const struct op_column *a = &columns[*(const uint32_t *)left],
                           *b = &columns[*(const uint32_t *)right];
    return a->key.run != b->key.run       ? COMPARE(a->key.run, b->key.run)
           : a->key.group != b->key.group ? COMPARE(a->key.group, b->key.group)
                                          : COMPARE(a->key.event, b->key.event);
}

struct error *op_profile_add(struct op_profile *profile, struct run *run,
                             const struct op_choice *choice) {
    struct builder builder = {profile, choice, run->dict};
    profile->split = split_of(run->dict, choice);
    find_symbols(&builder);
    execution_index_init(&builder.executions, run->dict);
    /* An event has its column even if it has no samples. */
    vec_each (event, &run->events)
        if (!profile->split && op_choice_keeps_event(choice, &run->dict->events.at[*event]))
            map_put(&profile->columns, profile->run_count, 0, *event)->dict = run->dict;
    struct error *error = gather(&builder, run);
    vec_each (sum, &builder.sums)
        add_sum(&builder, sum);
    while (profile->order.count < profile->columns.count)
        vec_push(&profile->order, (uint32_t)profile->order.count);
    if (profile->order.count)
        qsort_r(profile->order.at, profile->order.count, sizeof(uint32_t), by_key,
                profile->columns.at);
    profile->run_count++;
    free(builder.has_symbols);
    execution_index_deinit(&builder.executions);
    map_free(&builder.applications);
    map_free(&builder.placements);
    map_free(&builder.namesakes);
    map_free(&builder.sums);
    return error;
}

void op_profile_to_code(const struct op_profile *profile, struct run *run,
                        struct code_profile *ret) {
    code_profile_begin(ret, run, profile->order.count);
    AUTO_FREE size_t *place_of_column = xcalloc(profile->order.count, sizeof *place_of_column);
    for (size_t place = 0; place < profile->order.count; place++) {
        place_of_column[profile->order.at[place]] = place;
        ret->totals[place] = profile->columns.at[profile->order.at[place]].total;
    }
    vec_each (cell, &profile->cells)
        if (cell->key.kind == OP_FRAME)
            code_profile_add(ret, cell->key.index, place_of_column[cell->key.column], cell->tally);
    code_profile_finish(ret);
}
