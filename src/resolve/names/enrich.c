#include "resolve/names/enrich.h"

#include "model/outlined.h"
#include "object/jump_tables.h"
#include "resolve/names/locations.h"
#include "resolve/names/naming.h"

enum {
    LARGE_DWARF_SIZE = 1 << 20,       /* once inflated; it is read for an image that is on... */
    LARGE_STACKS_PERCENT = 2,         /* ...this share of the stacks */
    COSTLY_COMPRESSED_SIZE = 1 << 20, /* as a distribution's for libc; its image must have... */
    COSTLY_SAMPLES_PERCENT = 25,      /* ...this share of the samples */
    CODE_BUDGET = 24 << 10, /* bytes, besides OpenMP bodies and functions with HOT_PERCENT */
    HOT_PERCENT = 3,        /* of the samples */
    CODE_SIZE_LIMIT = 1 << 20,
};

struct sampled_function {
    symbol_id key;
    uint64_t samples;
    frame_id frame; /* any one of its frames */
};

struct image_work {
    image_id image;
    uint64_t samples;
    uint64_t entries; /* samples, counted once for each time that their stack enters it */
    u32_list frames;
    VEC(struct sampled_function) kept; /* those whose code is to be kept */
};

struct plan {
    struct dict *dict;
    const struct enrich_options *options;
    uint64_t samples, frames_done;
    u64_list frame_samples;
    VEC(struct image_work) images; /* by image id until they are sorted */
};

static uint64_t samples_of(const struct plan *plan, frame_id frame) {
    return plan->frame_samples.at[frame];
}

static int compare_functions(const void *left, const void *right) {
    const struct sampled_function *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->key, b->key);
}

static int compare_images(const void *left, const void *right) {
    const struct image_work *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->image, b->image);
}

static void choose_code(struct plan *plan) {
    const struct dict *dict = plan->dict;
    AUTO(map_free) MAP(struct sampled_function) functions = {0};
    for (frame_id frame = 0; frame < dict->frames.count; frame++) {
        symbol_id symbol = dict->frames.at[frame].symbol;
        /* The first line of an OpenMP body is the only record of where GCC found its pragma. */
        if ((samples_of(plan, frame) || symbol_is_outlined(dict, symbol)) &&
            dict->symbols.at[symbol].size && dict_symbol_is_in_file(dict, symbol)) {
            struct sampled_function *function = map_put(&functions, symbol);
            function->samples += samples_of(plan, frame);
            function->frame = frame;
        }
    }
    vec_sort(&functions, compare_functions); /* it is not searched again */
    uint64_t spent = 0;
    vec_each (function, &functions) {
        const struct symbol *symbol = &dict->symbols.at[function->key];
        bool is_needed = 100 * function->samples >= HOT_PERCENT * plan->samples ||
                         symbol_is_outlined(dict, function->key);
        if (symbol->size > CODE_SIZE_LIMIT || (!is_needed && spent + symbol->size > CODE_BUDGET))
            continue;
        spent += is_needed ? 0 : symbol->size;
        vec_push(&plan->images.at[symbol->key.image].kept, *function);
    }
}

static void count_samples(struct plan *plan) {
    const struct dict *dict = plan->dict;
    const u64_list *own = plan->options->stack_samples;
    AUTO_FREE uint64_t *below = xcalloc(own->count, sizeof *below);
    vec_extend(&plan->frame_samples, dict->frames.count);
    for (stack_id stack = (stack_id)own->count; stack--;) {
        stack_id parent = dict_stack_parent(dict, stack);
        image_id image = dict_symbol_image(dict, dict_stack_symbol(dict, stack));
        uint64_t total = below[stack] + own->at[stack];
        plan->frame_samples.at[dict->stacks.at[stack].key.frame] += own->at[stack];
        below[parent] += total;
        if (image != dict_symbol_image(dict, dict_stack_symbol(dict, parent)))
            plan->images.at[image].entries += total;
    }
}

static void make_plan(struct plan *plan) {
    const struct dict *dict = plan->dict;
    for (image_id image = 0; image < dict->images.count; image++)
        vec_push(&plan->images, (struct image_work){image});
    count_samples(plan);
    for (frame_id frame = 0; frame < dict->frames.count; frame++) {
        symbol_id symbol = dict->frames.at[frame].symbol;
        struct image_work *work = &plan->images.at[dict_symbol_image(dict, symbol)];
        work->samples += samples_of(plan, frame);
        plan->samples += samples_of(plan, frame);
        if (dict_symbol_is_in_file(dict, symbol))
            vec_push(&work->frames, frame);
    }
    choose_code(plan);
    vec_sort(&plan->images, compare_images);
}

static bool should_stop(const struct plan *plan) {
    const struct enrich_options *options = plan->options;
    progress_tell(options->progress, "Reading source lines", plan->frames_done,
                  plan->dict->frames.count);
    return options->should_stop && options->should_stop(options->context);
}

static void keep_lines(struct locator *locator, uint64_t start, struct code *code) {
    for (uint64_t addr = start; addr - start < code->bytes.count; addr = locator->end) {
        location_id location = locator_find(locator, code->key, addr);
        if (location != (code->lines.count ? vec_last(&code->lines)->location : 0))
            vec_push(&code->lines, (struct code_line){(uint32_t)(addr - start), location});
        if (locator->end <= addr)
            break;
    }
}

static void keep_cases(struct object *object, uint64_t start, struct code *code) {
    AUTO(vec_free) jump_case_list cases = {0};
    jump_tables_read(object, cursor_over(code->bytes.at, code->bytes.count), start, &cases);
    if (cases.count && object_is_intact(object))
        vec_each (way, &cases)
            vec_push(&code->cases, (struct code_case){(uint32_t)(way->jump_addr - start),
                                                      (uint32_t)(way->target - start)});
}

/* `frame` tells whether the function's start is an address or a file offset. */
static bool keep_code(struct locator *locator, struct object *object, const struct frame *frame) {
    struct dict *dict = locator->dict;
    const struct symbol *symbol = &dict->symbols.at[frame->symbol];
    struct code *code = map_get(&dict->codes, frame->symbol);
    uint64_t start;
    if (!naming_elf_addr(object, symbol->key.start, frame->key.flags, &start))
        return code;
    if (!code && symbol->size && symbol->size <= CODE_SIZE_LIMIT) {
        AUTO_FREE uint8_t *bytes = xmalloc(symbol->size);
        if (!object_read(object, start, bytes, symbol->size) || !object_is_intact(object))
            return false;
        code = map_put(&dict->codes, frame->symbol);
        code->arch = object_arch(object);
        vec_extend(&code->bytes, symbol->size);
        memcpy(code->bytes.at, bytes, symbol->size);
    }
    if (code && locator->lines && !code->lines.count)
        keep_lines(locator, start, code);
    if (code && locator->lines && !code->producer)
        code->producer = dict_add_string(dict, lines_producer(locator->lines, start));
    if (code && !code->cases.count)
        keep_cases(object, start, code);
    return code;
}

bool enrich_keep_code(struct dict *dict, symbol_id symbol, struct object *object) {
    AUTO(locator_deinit) struct locator locator;
    locator_init(&locator, dict, object);
    vec_each (frame, &dict->frames)
        if (frame->symbol == symbol)
            return keep_code(&locator, object, frame);
    return false;
}

static bool lines_are_worth_reading(const struct plan *plan, const struct image_work *work,
                                    struct object *object) {
    if (plan->options->thorough)
        return true;
    struct lines_size size = lines_size_of(object);
    if (size.compressed > COSTLY_COMPRESSED_SIZE)
        return work->samples && 100 * work->samples >= COSTLY_SAMPLES_PERCENT * plan->samples;
    return size.inflated <= LARGE_DWARF_SIZE ||
           100 * work->entries >= LARGE_STACKS_PERCENT * plan->samples;
}

static void locate_frame(struct locator *locator, struct frame *frame) {
    uint64_t addr;
    if (!frame->location &&
        naming_elf_addr(locator->object, frame_code_addr(frame->key.addr, frame->key.flags),
                        frame->key.flags, &addr))
        frame->location = locator_find(locator, frame->symbol, addr);
}

static void enrich_image(struct plan *plan, const struct image_work *work, struct object *object) {
    struct frame *frames = plan->dict->frames.at;
    AUTO(locator_deinit) struct locator locator = {.dict = plan->dict};
    if (lines_are_worth_reading(plan, work, object) && locator_init(&locator, plan->dict, object))
        for (size_t i = 0; i < work->frames.count && !should_stop(plan); i++, plan->frames_done++)
            locate_frame(&locator, &frames[work->frames.at[i]]);
    for (size_t i = 0; i < work->kept.count && !should_stop(plan); i++)
        keep_code(&locator, object, &frames[work->kept.at[i].frame]);
}

void enrich_from(struct dict *dict, struct object *(*object_of)(void *files, image_id image),
                 void *files, const struct enrich_options *options) {
    struct plan plan = {.dict = dict, .options = options};
    make_plan(&plan);
    vec_each (work, &plan.images) {
        struct object *object =
            work->frames.count && !should_stop(&plan) ? object_of(files, work->image) : NULL;
        if (object)
            enrich_image(&plan, work, object);
        vec_free(&work->frames);
        vec_free(&work->kept);
    }
    vec_free(&plan.images);
    vec_free(&plan.frame_samples);
}

static struct object *mapped_object(void *images, image_id image) {
    return images_object(images, image);
}

void enrich(struct images *images, const struct enrich_options *options) {
    enrich_from(images_dict(images), mapped_object, images, options);
}
