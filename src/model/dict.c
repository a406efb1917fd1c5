#include "model/dict.h"

#include "base/text.h"
#include "model/record.h"

struct dict *dict_create(void) {
    struct dict *dict = xcalloc(1, sizeof *dict);
    dict_add_unknown_symbol(dict, dict_add_image(dict, "", NULL, IMAGE_UNKNOWN));
    dict_add_symbol(dict, 0, "[truncated]", 0, 0, SYMBOL_UNKNOWN);
    map_put(&dict->files, 0);
    map_put(&dict->locations, 0, 0, 0, 0);
    dict_append_stack(dict, 0, dict_add_frame(dict, 0, 0, 0));
    dict_add_stack(dict, 0, dict_add_frame(dict, SYMBOL_TRUNCATED, 0, 0));
    dict_add_point(dict, "", "", POINT_MARK, NULL, 0);
    string_id unknown = dict_add_string(dict, "[unknown]");
    dict_add_process(dict, (struct process){.pid = -1, .rank = NO_RANK, .name = unknown});
    dict_add_thread(dict, (struct thread){.tid = -1, .name = unknown});
    return dict;
}

void dict_destroy(struct dict *dict) {
    if (!dict)
        return;
    vec_each (code, &dict->codes) {
        vec_free(&code->bytes);
        vec_free(&code->lines);
        vec_free(&code->cases);
    }
    vec_each (point, &dict->points)
        vec_free(&point->fields);
    void *maps[] = {&dict->images,   &dict->symbols, &dict->files,  &dict->locations, &dict->frames,
                    &dict->branches, &dict->codes,   &dict->events, &dict->points};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    vec_free(&dict->stacks);
    vec_free(&dict->origins);
    vec_free(&dict->processes);
    vec_free(&dict->threads);
    vec_free(&dict->executions);
    vec_free(&dict->warnings);
    strtab_deinit(&dict->strings);
    free(dict);
}

/* The kernel spells the dashes in a module's file name as underscores. */
static char *module_name(const char *file_name) {
    const char *suffix = strstr(file_name, ".ko");
    if (*file_name == '[')
        return xstrdup(file_name);
    char *name = xasprintf("[%.*s]", (int)(suffix ? suffix - file_name : INT32_MAX), file_name);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static char *image_name(const char *path, enum image_kind kind) {
    if (kind == IMAGE_KERNEL)
        return xstrdup("[kernel]");
    if (kind == IMAGE_MODULE)
        return module_name(text_base_name(path));
    return xstrdup(*path ? text_base_name(path) : "[unknown]");
}

image_id dict_add_image(struct dict *dict, const char *path, const char *build_id,
                        enum image_kind kind) {
    AUTO_FREE char *name = image_name(path, kind);
    string_id path_id = dict_add_string(dict, path), build = dict_add_string(dict, build_id);
    string_id name_id = dict_add_string(dict, name);
    size_t known = dict->images.count;
    image_id id = map_intern(&dict->images, name_id, build ? build : path_id);
    if (id == known) {
        dict->images.at[id].path = path_id;
        dict->images.at[id].build_id = build;
        dict->images.at[id].kind = kind;
    }
    return id;
}

image_id dict_copy_image(struct dict *dict, const struct dict *from, image_id image) {
    const struct image *old = &from->images.at[image];
    image_id id =
        dict_add_image(dict, dict_text(from, old->path), dict_text(from, old->build_id), old->kind);
    dict->images.at[id].stamp = old->stamp;
    return id;
}

symbol_id dict_add_symbol(struct dict *dict, image_id image, const char *raw_name, uint64_t start,
                          uint64_t size, enum symbol_kind kind) {
    string_id name = dict_add_string(dict, raw_name);
    struct symbol *symbol = map_put(&dict->symbols, start, image, name);
    if (!symbol->name) {
        symbol->name = name;
        symbol->size = size;
        symbol->kind = kind;
    }
    return map_index(&dict->symbols, symbol);
}

symbol_id dict_add_unknown_symbol(struct dict *dict, image_id image) {
    enum image_kind kind = dict->images.at[image].kind;
    bool is_uprobes =
        kind == IMAGE_VDSO && text_starts_with(dict_image_name(dict, image), "[uprobes");
    const char *name = kind == IMAGE_JIT ? "[jit]" : is_uprobes ? "[uprobes]" : "[unknown]";
    return dict_add_symbol(dict, image, name, 0, 0, SYMBOL_UNKNOWN);
}

frame_id dict_add_frame(struct dict *dict, symbol_id symbol, uint64_t addr, uint32_t flags) {
    size_t known = dict->frames.count;
    frame_id id = map_intern(&dict->frames, addr, symbol, flags);
    if (id == known)
        dict->frames.at[id].symbol = symbol;
    return id;
}

frame_id dict_append_frame(struct dict *dict, symbol_id symbol, uint64_t addr, uint32_t flags) {
    map_append(&dict->frames, addr, symbol, flags)->symbol = symbol;
    return (frame_id)dict->frames.count - 1;
}

stack_id dict_append_stack(struct dict *dict, stack_id parent, frame_id frame) {
    stack_id id = (stack_id)dict->stacks.count;
    if (parent + 1 < id)
        map_append(&dict->branches, parent, frame)->id = id;
    vec_push(&dict->stacks, (struct stack){{parent, frame}});
    return id;
}

event_id dict_add_event(struct dict *dict, const char *name) {
    return map_intern(&dict->events, dict_add_string(dict, name));
}

point_id dict_add_point(struct dict *dict, const char *group, const char *name,
                        enum point_kind kind, const struct field *fields, size_t field_count) {
    AUTO(buffer_deinit) struct buffer layout = {0};
    for (size_t i = 0; i < field_count; i++)
        buffer_printf(&layout, "%s:%d,", dict_text(dict, fields[i].name), fields[i].type);
    struct point_key key = {.group = dict_add_string(dict, group), .kind = kind};
    key.name = dict_add_string(dict, name);
    key.layout = dict_add_string(dict, buffer_string(&layout));
    struct point *point = map_put(&dict->points, key);
    for (size_t i = point->fields.count; i < field_count; i++)
        vec_push(&point->fields, fields[i]);
    return map_index(&dict->points, point);
}

point_id dict_add_named_point(struct dict *dict, const char *group, const char *name,
                              const struct field *fields, size_t field_count) {
    static const struct {
        const char *text;
        enum point_kind kind;
    } suffixes[] = {{"__return", POINT_RETURN}, {"_start", POINT_START}, {"_end", POINT_END}};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (!text_ends_with(name, suffixes[i].text) || !strcmp(name, suffixes[i].text))
            continue;
        AUTO_FREE char *bare = xstrndup(name, strlen(name) - strlen(suffixes[i].text));
        return dict_add_point(dict, group, bare, suffixes[i].kind, fields, field_count);
    }
    return dict_add_point(dict, group, name, POINT_MARK, fields, field_count);
}

origin_id dict_add_origin(struct dict *dict, struct origin origin) {
    vec_push(&dict->origins, origin);
    return (origin_id)dict->origins.count - 1;
}

process_id dict_add_process(struct dict *dict, struct process process) {
    vec_push(&dict->processes, process);
    return (process_id)dict->processes.count - 1;
}

thread_id dict_add_thread(struct dict *dict, struct thread thread) {
    vec_push(&dict->threads, thread);
    return (thread_id)dict->threads.count - 1;
}

void dict_warn(struct dict *dict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    string_id warning = dict_add_string(dict, text);
    vec_each (known, &dict->warnings)
        if (*known == warning)
            return;
    vec_push(&dict->warnings, warning);
}

size_t dict_symbol_stem_length(const struct dict *dict, symbol_id symbol) {
    static const char *const clones[] = {" [clone .", ".constprop.", ".isra.",
                                         ".part.",    ".lto_priv.",  ".llvm."};
    const char *name = dict_symbol_name(dict, symbol);
    size_t length = strlen(name);
    if (dict->images.at[dict_symbol_image(dict, symbol)].kind == IMAGE_JIT)
        return length;
    for (size_t i = 0; i < COUNT_OF(clones); i++) {
        const char *suffix = strstr(name, clones[i]);
        length = suffix ? MIN(length, (size_t)(suffix - name)) : length;
    }
    return length;
}

void dict_count_stacks(const struct dict *dict, const struct batch *batch,
                       u64_list *stack_samples) {
    vec_extend(stack_samples, dict->stacks.count);
    vec_each (record, &batch->records)
        if (record->kind == RECORD_SAMPLE)
            stack_samples->at[record->stack] += record->count;
}

uint64_t dict_start_ns(const struct dict *dict) {
    uint64_t start_ns = dict->origins.count ? UINT64_MAX : 0;
    vec_each (origin, &dict->origins)
        start_ns = MIN(start_ns, origin->start_ns);
    return start_ns;
}

uint64_t dict_end_ns(const struct dict *dict) {
    uint64_t end_ns = dict_start_ns(dict);
    vec_each (origin, &dict->origins)
        end_ns = MAX(end_ns, origin->end_ns);
    return end_ns;
}
