#include "analysis/code/annotated_source.h"

enum {
    CONTEXT_LINES = 2,
    LONGEST_FILLED_GAP = 8,
};

struct line_sum {
    struct {
        file_id file;
        uint32_t number;
    } key;
    struct tally *self, *total;
    const struct code_spot *last_spot; /* a line may be in a chain of inlined calls twice */
};

struct builder {
    struct annotated_source *source;
    struct code_profile *code;
    struct tally *none;
    MAP(struct line_sum) sums;
};

const struct location_key *location_outermost(const struct dict *dict, location_id location) {
    const struct location_key *place = &dict->locations.at[location].key;
    while (place->outer)
        place = &dict->locations.at[place->outer].key;
    return place;
}

const struct location_key *location_of_entry(const struct code_profile *code,
                                             const struct hot_function *function) {
    const struct dict *dict = code->run->dict;
    location_id entry =
        code_profile_locate(code, function, dict->symbols.at[function->symbol].key.start);
    return location_outermost(dict, entry ? entry : function->spots.at[0].location);
}

static bool is_line(const struct location_key *place) {
    return place->file && place->line;
}

static struct line_sum *sum_of(struct builder *builder, const struct location_key *place) {
    struct line_sum *sum = map_put(&builder->sums, place->file, place->line);
    if (!sum->self) {
        sum->self = code_profile_tallies(builder->code);
        sum->total = code_profile_tallies(builder->code);
    }
    return sum;
}

static void add_spot(struct builder *builder, const struct code_spot *spot, bool no_inlines) {
    const struct dict *dict = builder->code->run->dict;
    const struct location_key *place = no_inlines ? location_outermost(dict, spot->location)
                                                  : &dict->locations.at[spot->location].key;
    code_profile_sum(builder->code,
                     is_line(place) ? sum_of(builder, place)->self : builder->source->lineless,
                     spot->tallies);
    for (;; place = &dict->locations.at[place->outer].key) {
        struct line_sum *sum = is_line(place) ? sum_of(builder, place) : NULL;
        if (sum && sum->last_spot != spot) {
            code_profile_sum(builder->code, sum->total, spot->tallies);
            sum->last_spot = spot;
        }
        if (!place->outer)
            break;
    }
}

static void add_own_lines(struct builder *builder, const struct hot_function *function) {
    const struct dict *dict = builder->code->run->dict;
    const struct code *kept = map_get(&dict->codes, function->symbol);
    file_id own = location_of_entry(builder->code, function)->file;
    for (size_t i = 0; kept && i < kept->lines.count; i++) {
        const struct location_key *place = location_outermost(dict, kept->lines.at[i].location);
        if (is_line(place) && place->file == own)
            sum_of(builder, place);
    }
}

static int by_place(const void *left, const void *right) {
    const struct line_sum *a = left, *b = right;
    return a->key.file != b->key.file ? COMPARE(a->key.file, b->key.file)
                                      : COMPARE(a->key.number, b->key.number);
}

static void add_context(const struct builder *builder, struct annotated_file *file, uint64_t first,
                        uint64_t end) {
    for (uint64_t number = first; number < MIN(end, UINT32_MAX); number++)
        vec_push(&file->lines,
                 (struct annotated_line){(uint32_t)number, builder->none, builder->none});
}

static void add_line(struct builder *builder, const struct line_sum *sum) {
    struct annotated_source *source = builder->source;
    if (!source->files.count || vec_last(&source->files)->file != sum->key.file)
        vec_push(&source->files,
                 (struct annotated_file){sum->key.file, code_profile_tallies(builder->code)});
    struct annotated_file *file = vec_last(&source->files);
    uint64_t number = sum->key.number, first = MAX(number, CONTEXT_LINES + 1) - CONTEXT_LINES;
    add_context(builder, file,
                file->lines.count ? MAX(first, vec_last(&file->lines)->number + 1ull) : first,
                number);
    vec_push(&file->lines, (struct annotated_line){sum->key.number, sum->self, sum->total});
    code_profile_sum(builder->code, file->self, sum->self);

    bool has_next = sum != vec_last(&builder->sums) && sum[1].key.file == sum->key.file;
    bool is_near = has_next && sum[1].key.number - number <= LONGEST_FILLED_GAP;
    add_context(builder, file, number + 1,
                is_near ? sum[1].key.number : number + 1 + CONTEXT_LINES);
}

struct file_order {
    const struct code_profile *code;
    file_id own;
};

static int by_heat(const void *left, const void *right, void *context) {
    const struct annotated_file *a = left, *b = right;
    const struct file_order *files = context;
    int order = COMPARE(b->file == files->own, a->file == files->own);
    order = order ? order : code_profile_compare(files->code, a->self, b->self);
    return order ? order : COMPARE(a->file, b->file);
}

void annotated_source_init(struct annotated_source *source, struct code_profile *code,
                           const struct hot_function *functions, size_t count, bool no_inlines) {
    *source = (struct annotated_source){.lineless = code_profile_tallies(code)};
    struct builder builder = {source, code, code_profile_tallies(code)};
    for (size_t i = 0; i < count; i++) {
        add_own_lines(&builder, &functions[i]);
        vec_each (spot, &functions[i].spots)
            add_spot(&builder, spot, no_inlines);
    }
    vec_sort(&builder.sums, by_place); /* it is not searched again */
    vec_each (sum, &builder.sums)
        add_line(&builder, sum);
    map_free(&builder.sums);
    if (source->files.count)
        qsort_r(source->files.at, source->files.count, sizeof *source->files.at, by_heat,
                &(struct file_order){code, location_of_entry(code, functions)->file});
}

void annotated_source_deinit(struct annotated_source *source) {
    vec_each (file, &source->files)
        vec_free(&file->lines);
    vec_free(&source->files);
}
