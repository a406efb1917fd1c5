#include "resolve/names/symbolize.h"

#include <fts.h>

#include "agent/messages.h"
#include "base/text.h"
#include "object/build_id.h"
#include "object/debug_file.h"
#include "resolve/names/binaries.h"
#include "resolve/names/kernel.h"
#include "resolve/names/naming.h"

struct offer {
    char *path, *build_id;
};

struct build {
    struct build_key {
        uint64_t identity; /* in `identities` */
        uint64_t stamp;
    } key;
    struct object *object;
    struct functions *functions;
};

struct symbolizer {
    const char *symfs;
    struct debuginfod *debuginfod; /* may be NULL */
    VEC(struct offer) offers;
    struct strtab identities;
    MAP(struct build) builds;
    owned_text_list problems;
};

struct job {
    struct symbolizer *symbolizer;
    struct dict *dict;
};

struct symbolizer *symbolizer_create(const char *symfs) {
    struct symbolizer *symbolizer = xcalloc(1, sizeof *symbolizer);
    symbolizer->symfs = symfs;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    vec_each (offer, &symbolizer->offers) {
        free(offer->path);
        free(offer->build_id);
    }
    vec_each (build, &symbolizer->builds) {
        functions_destroy(build->functions);
        object_destroy(build->object);
    }
    vec_free(&symbolizer->offers);
    map_free(&symbolizer->builds);
    strtab_deinit(&symbolizer->identities);
    text_list_free(&symbolizer->problems);
    free(symbolizer);
}

struct error *symbolizer_offer(struct symbolizer *symbolizer, const char *path) {
    char *roots[] = {(char *)path, NULL};
    FTS *walk = access(path, R_OK)
                    ? NULL
                    : fts_open(roots, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_errno("cannot read %s", path);
    size_t before = symbolizer->offers.count;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        struct object *object = object_try(entry->fts_path, NULL);
        if (object && object_build_id(object))
            vec_push(&symbolizer->offers,
                     (struct offer){xstrdup(entry->fts_path), xstrdup(object_build_id(object))});
        object_destroy(object);
    }
    fts_close(walk);
    if (symbolizer->offers.count == before)
        return error_new("%s holds no ELF file with a build id", path);
    return NULL;
}

void symbolizer_fetch_from(struct symbolizer *symbolizer, struct debuginfod *debuginfod) {
    symbolizer->debuginfod = debuginfod;
}

static bool has_lines(const struct object *object) {
    GElf_Shdr header;
    return object && object_section(object, ".debug_line", &header);
}

static int knowledge_of(const struct object *object) {
    GElf_Shdr header;
    if (!object)
        return -1;
    return 2 * has_lines(object) + !!object_section(object, ".symtab", &header);
}

/* One copy of a build gives the code, and another may know more about it. Takes `copy`. */
static void weigh_copy(struct object *copy, struct object **code, struct object **debug) {
    if (copy && !*code && object_has_code(copy)) {
        *code = copy;
    } else if (knowledge_of(copy) > MAX(knowledge_of(*debug), 0)) {
        object_destroy(*debug);
        *debug = copy;
    } else {
        object_destroy(copy);
    }
}

static void fetch_missing(struct debuginfod *debuginfod, const char *path, const char *build_id,
                          struct object **code, struct object **debug) {
    if (!*code)
        weigh_copy(debuginfod_fetch(debuginfod, FETCH_EXECUTABLE, path, build_id), code, debug);
    if (!has_lines(*code) && !has_lines(*debug) && !(*code && has_lines(debug_file_of(*code))))
        weigh_copy(debuginfod_fetch(debuginfod, FETCH_DEBUG_FILE, path, build_id), code, debug);
}

static struct object *find_build(struct symbolizer *symbolizer, const char *path,
                                 const char *build_id) {
    struct object *found, *code = NULL, *debug = NULL;
    struct binary_query query = {path, build_id, .symfs = symbolizer->symfs};
    enum binary_problem problem = binary_find(&query, &found);
    weigh_copy(found, &code, &debug);
    vec_each (offer, &symbolizer->offers)
        if (build_id_matches(build_id, offer->build_id))
            weigh_copy(object_try(offer->path, build_id), &code, &debug);
    if (symbolizer->debuginfod && *path == '/')
        fetch_missing(symbolizer->debuginfod, path, build_id, &code, &debug);
    if (code && debug)
        debug_file_set(code, debug);
    if (!code && !debug && *path == '/' && !text_starts_with(path, AGENT_IMAGE_PREFIX))
        vec_push(&symbolizer->problems,
                 xasprintf("%s (build id %s) %s", path, build_id, binary_problem_text(problem)));
    return code ? code : debug;
}

/* Without a build id, only the very file will do. */
static struct object *find_unchanged(struct symbolizer *symbolizer, const char *path,
                                     uint64_t stamp) {
    struct object *object = object_try(path, NULL);
    if (object && object_stamp(object) == stamp)
        return object;
    vec_push(&symbolizer->problems,
             xasprintf("%s (no build id) %s", path,
                       binary_problem_text(object ? BINARY_DIFFERENT : BINARY_MISSING)));
    object_destroy(object);
    return NULL;
}

static const struct build *build_of(struct symbolizer *symbolizer, const struct dict *dict,
                                    image_id id) {
    const struct image *image = &dict->images.at[id];
    const char *identity = dict_text(dict, image->key.identity),
               *path = dict_text(dict, image->path);
    struct build_key key = {strtab_add(&symbolizer->identities, identity), image->stamp};
    struct build *build = map_get(&symbolizer->builds, key);
    if (!build) {
        build = map_put(&symbolizer->builds, key);
        build->object = image->build_id
                            ? find_build(symbolizer, path, dict_text(dict, image->build_id))
                        : image->stamp ? find_unchanged(symbolizer, path, image->stamp)
                                       : NULL;
        build->functions = build->object ? functions_create(build->object) : NULL;
    }
    return build;
}

struct object *symbolizer_object(struct symbolizer *symbolizer, const struct dict *dict,
                                 image_id image) {
    return build_of(symbolizer, dict, image)->object;
}

symbol_id symbolizer_function(struct symbolizer *symbolizer, struct dict *dict, image_id image,
                              uint64_t elf_addr) {
    const struct build *build = build_of(symbolizer, dict, image);
    return build->object ? naming_symbol(dict, image, build->object, build->functions, elf_addr, 0)
                         : 0;
}

static struct object *object_for_job(void *context, image_id image) {
    const struct job *job = context;
    return symbolizer_object(job->symbolizer, job->dict, image);
}

/* 0 when there is nothing to look in. */
static symbol_id look_up(const struct job *job, struct kernel *kernel, image_id image,
                         struct frame_key frame) {
    const struct image *entry = &job->dict->images.at[image];
    if (entry->kind == IMAGE_KERNEL || entry->kind == IMAGE_MODULE)
        return entry->build_id && !(frame.flags & FRAME_OFFSET)
                   ? kernel_symbol(kernel, image, frame_code_addr(frame.addr, frame.flags))
                   : 0;
    const struct build *build = build_of(job->symbolizer, job->dict, image);
    return build->object ? naming_symbol(job->dict, image, build->object, build->functions,
                                         frame.addr, frame.flags)
                         : 0;
}

/* A name is better than a range, which is better than nothing. */
static uint64_t improve_names(const struct job *job) {
    struct dict *dict = job->dict;
    struct kernel *kernel = kernel_create(dict, false, job->symbolizer->symfs);
    uint64_t named = 0;
    size_t warnings = dict->warnings.count;
    vec_each (frame, &dict->frames) {
        enum symbol_kind had = dict->symbols.at[frame->symbol].kind;
        if (had == SYMBOL_NAMED)
            continue;
        symbol_id symbol = look_up(job, kernel, dict_symbol_image(dict, frame->symbol), frame->key);
        enum symbol_kind found = dict->symbols.at[symbol].kind;
        if (found != SYMBOL_UNKNOWN && found != had) {
            frame->symbol = symbol;
            frame->location = 0; /* it names the function too */
            named++;
        }
    }
    kernel_destroy(kernel);
    /* That this machine lacks the kernel says nothing about the names that the recording has. */
    dict->warnings.count = warnings;
    return named;
}

static uint64_t count_located(const struct dict *dict) {
    uint64_t count = 0;
    vec_each (frame, &dict->frames)
        count += frame->location != 0;
    return count;
}

void symbolize(struct symbolizer *symbolizer, struct dict *dict,
               const struct enrich_options *options, struct symbolize_totals *totals) {
    struct job job = {symbolizer, dict};
    totals->named += improve_names(&job);
    uint64_t located = count_located(dict), kept = dict->codes.count;
    enrich_from(dict, object_for_job, &job, options);
    totals->located += count_located(dict) - located;
    totals->kept += dict->codes.count - kept;
}

const owned_text_list *symbolizer_problems(const struct symbolizer *symbolizer) {
    return &symbolizer->problems;
}
