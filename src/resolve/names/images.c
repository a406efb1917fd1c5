#include "resolve/names/images.h"

#include "base/clock.h"
#include "base/text.h"
#include "object/build_id.h"
#include "resolve/names/binaries.h"
#include "resolve/names/holdings.h"
#include "resolve/names/jit.h"
#include "resolve/names/jitdump.h"
#include "resolve/names/kernel.h"
#include "resolve/names/naming.h"

enum {
    FILES_WARNED_LIMIT = 3
};

struct mapped_image {
    image_id id;
    bool is_anonymous, warned;
    enum binary_problem problem;
    struct object *object; /* may be a debug file alone; NULL if nothing was found */
    struct functions *functions;
    struct holding *holding;        /* NULL unless it is a file of a live run */
    uint64_t checked_ns;            /* when the file was last seen to be the mapped one */
    int32_t last_pid;               /* of a process through which the file could not be reached */
    struct mapped_image *successor; /* see images_adopt */
};

/* A file, as mapping records identify it. */
struct known_file {
    struct file_key {
        string_id path, build_id; /* in `texts` */
        uint64_t inode, inode_generation;
    } key;
    struct mapped_image *image;
};

struct expected_id {
    string_id key, build_id; /* in `texts`; the key is a path */
};

struct image_user {
    image_id key;
    struct mapped_image *image; /* NULL if two different files go by this id */
};

struct images {
    struct images_config config;
    struct strtab texts;
    MAP(struct known_file) files;
    MAP(struct expected_id) expected;
    MAP(struct image_user) users;
    VEC(struct mapped_image *) all;
    struct kernel *kernel;
    struct jit *jit;
    struct holdings *holdings; /* NULL unless live */
    unsigned files_warned;
};

struct images *images_create(const struct images_config *config) {
    struct images *images = xcalloc(1, sizeof *images);
    images->config = *config;
    if (config->symfs)
        images->config.symfs = strtab_keep(&images->texts, config->symfs);
    images->kernel = kernel_create(config->dict, config->live, images->config.symfs);
    images->jit = jit_create(config->dict, config->live, config->symfs);
    images->holdings = config->live ? holdings_create() : NULL;
    return images;
}

void images_destroy(struct images *images) {
    if (!images)
        return;
    vec_each (image, &images->all) {
        holding_destroy((*image)->holding);
        functions_destroy((*image)->functions);
        object_destroy((*image)->object);
        free(*image);
    }
    vec_free(&images->all);
    map_free(&images->files);
    map_free(&images->expected);
    map_free(&images->users);
    kernel_destroy(images->kernel);
    jit_destroy(images->jit);
    holdings_destroy(images->holdings);
    strtab_deinit(&images->texts);
    free(images);
}

/* A path as `texts` has it. Spellings of one file, or of the kernel, give the same id. */
static string_id intern_path(struct images *images, const char *path) {
    static const char deleted[] = " (deleted)";
    if (image_kind_from_path(path) == IMAGE_KERNEL && *path == '[')
        return strtab_add(&images->texts, "[kernel.kallsyms]");
    size_t length = strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0);
    return strtab_add_bytes(&images->texts, path, length);
}

static string_id intern_build_id(struct images *images, const uint8_t *bytes, size_t size) {
    AUTO_FREE char *text = build_id_text(bytes, size);
    return text && text[strspn(text, "0")] ? strtab_add(&images->texts, text) : 0;
}

static const char *text_or_null(const struct images *images, string_id id) {
    return id ? strtab_text(&images->texts, id) : NULL;
}

void images_expect_build_id(struct images *images, const char *path, const uint8_t *build_id,
                            size_t size) {
    string_id id = intern_build_id(images, build_id, size);
    map_put(&images->expected, intern_path(images, path))->build_id = id;
}

static struct file_key key_of(struct images *images, const struct perf_mmap *mmap) {
    struct file_key key = {.path = intern_path(images, mmap->path),
                           .inode = mmap->inode,
                           .inode_generation = mmap->inode_generation};
    const struct expected_id *expected = map_get(&images->expected, key.path);
    key.build_id = intern_build_id(images, mmap->build_id, mmap->build_id_size);
    if (!key.build_id && expected)
        key.build_id = expected->build_id;
    return key;
}

static struct mapped_image *add_image(struct images *images, struct mapped_image image) {
    vec_push(&images->all, xmemdup(&image, sizeof image));
    return *vec_last(&images->all);
}

static struct mapped_image *open_anonymous(struct images *images, int32_t pid,
                                           const char *program) {
    AUTO_FREE char *name = xasprintf("[jit:%s]", text_base_name(program ? program : ""));
    struct known_file *file = map_put(&images->files, strtab_add(&images->texts, name), 0, 0, 0);
    if (!file->image) {
        image_id id = dict_add_image(images->config.dict, name, NULL, IMAGE_JIT);
        file->image = add_image(images, (struct mapped_image){id, .is_anonymous = true});
    }
    jit_add_process(images->jit, pid);
    return file->image;
}

static image_id add_to_dict(struct images *images, const struct binary_query *query,
                            const struct object *object) {
    enum image_kind kind = image_kind_from_path(query->path);
    if (kind == IMAGE_KERNEL || kind == IMAGE_MODULE) /* a process mapped it, whatever its name */
        kind = IMAGE_PROGRAM;
    if (object && object_has_code(object) && kind != IMAGE_VDSO)
        kind = object_is_program(object) ? IMAGE_PROGRAM : IMAGE_LIBRARY;
    struct dict *dict = images->config.dict;
    size_t known = dict->images.count;
    image_id id =
        dict_add_image(dict, query->path, object ? object_build_id(object) : query->build_id, kind);
    uint64_t stamp = object ? object_stamp(object) : 0;
    dict->images.at[id].stamp = id == known || stamp == dict->images.at[id].stamp ? stamp : 0;
    return id;
}

/* GNU ld leaves symbols out of the build id, so a file's successor may have its id and other names.
 */
static bool can_stand_for(struct object *held, const struct object *object) {
    if (object_source(held) == OBJECT_FROM_COPY && object_fd(object) >= 0)
        return object_is_same_file(held, object);
    return object_is_intact(held) && (object_is_same_file(held, object) ||
                                      (object_build_id(object) && !object_is_deleted(held)));
}

static bool is_released(const struct mapped_image *image) {
    return object_source(image->object) == OBJECT_RELEASED;
}

static bool reuse(struct mapped_image *image, const struct object *object, int32_t pid) {
    if (!is_released(image))
        return can_stand_for(image->object, object);
    if (!object_reattach(image->object, object))
        return false;
    holding_renew(image->holding, pid);
    return true;
}

/* Takes `object`. One build that many paths or containers hold is kept open once. `earlier` is the
 * image that this path had, or NULL. */
static struct mapped_image *add_file(struct images *images, image_id id, struct object *object,
                                     int32_t pid, struct mapped_image *earlier) {
    const struct image_user *user = map_get(&images->users, id);
    struct mapped_image *known[] = {user ? user->image : NULL, earlier};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i] && known[i]->object && known[i]->id == id && reuse(known[i], object, pid)) {
            object_destroy(object);
            return known[i];
        }
    }
    struct mapped_image *image = add_image(
        images, (struct mapped_image){id, .object = object, .functions = functions_create(object)});
    if (images->holdings && object_fd(object) >= 0)
        image->holding = holding_create(images->holdings, object, pid);
    if (known[0]) /* the new file answers for the lines of both */
        holding_add_frames(image->holding, holding_frames(known[0]->holding));
    bool ambiguous = user && !object_build_id(object);
    map_put(&images->users, id)->image = ambiguous ? NULL : image;
    return image;
}

static enum binary_problem seek(struct images *images, int32_t pid, struct binary_query *query,
                                struct object **ret) {
    const struct images_config *config = &images->config;
    if (config->live) {
        uint64_t mapped_ns = query->mmap->time_ns;
        if (mapped_ns)
            query->mapped_realtime_ns =
                clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC) + mapped_ns;
        return binary_pin(query, pid, ret);
    }
    query->mapped_realtime_ns = config->recorded_realtime_ns;
    enum binary_problem problem = binary_find(query, ret);
    if (problem != BINARY_FOUND)
        return problem;
    uint64_t shift;
    if (!object_shift_of_mapping(*ret, query->mmap->file_offset, query->mmap->size, &shift)) {
        object_destroy(*ret);
        return BINARY_DIFFERENT;
    }
    /* The very inode is here, so the recording is from this machine, and /tmp is its /tmp. */
    struct stat status;
    if (query->mmap->inode && !stat(query->path, &status) && status.st_ino == query->mmap->inode)
        jit_set_root(images->jit, "");
    return BINARY_FOUND;
}

/* JIT compilers map shared memory twice, so that no page is both writable and executable. */
static bool is_shared_memory(const char *path) {
    return text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/");
}

/* A deleted file that cannot be reached again may be the very one that is kept. Only an open file
 * keeps its inode from passing to another, so a copy needs other proof. */
static bool is_kept(struct mapped_image *image, const struct binary_query *query) {
    if (!image || !image->object || is_released(image) || !object_is_intact(image->object))
        return false;
    return object_source(image->object) == OBJECT_FROM_FILE || query->build_id ||
           query->mmap->time_ns <= image->checked_ns;
}

static void open_file(struct images *images, int32_t pid, const struct perf_mmap *mmap,
                      struct known_file *file) {
    struct binary_query query = {strtab_text(&images->texts, file->key.path),
                                 text_or_null(images, file->key.build_id), mmap,
                                 .symfs = images->config.symfs};
    struct object *object;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    enum binary_problem problem = seek(images, pid, &query, &object);
    if (problem == BINARY_FOUND) {
        file->image =
            add_file(images, add_to_dict(images, &query, object), object, pid, file->image);
        file->image->checked_ns = now_ns;
        return;
    }
    if (is_kept(file->image, &query))
        return;
    if (!file->image || file->image->object) {
        struct mapped_image image = {.problem = problem};
        image.is_anonymous =
            problem == BINARY_NOT_ELF || (!query.build_id && is_shared_memory(query.path));
        image.id = image.is_anonymous ? 0 : add_to_dict(images, &query, NULL);
        file->image = add_image(images, image);
    }
    file->image->last_pid = pid;
}

static bool should_open(const struct images *images, struct mapped_image *known, int32_t pid) {
    if (!known || !images->config.live)
        return !known;
    if (known->holding && object_source(known->object) != OBJECT_FROM_FILE)
        return true;
    if (known->object)
        return !object_is_intact(known->object) || object_is_deleted(known->object);
    /* The last process may have ended before its file could be reached. */
    return !known->is_anonymous && known->last_pid != pid;
}

struct mapped_image *images_open(struct images *images, int32_t pid, const struct perf_mmap *mmap,
                                 const char *program) {
    bool is_dump = jitdump_is_path(mmap->path);
    if (is_dump)
        jit_add_dump(images->jit, pid, mmap);
    if (is_dump || image_kind_from_path(mmap->path) == IMAGE_JIT)
        return open_anonymous(images, pid, program);
    struct known_file *file = map_put(&images->files, key_of(images, mmap));
    if (should_open(images, file->image, pid))
        open_file(images, pid, mmap, file);
    return file->image->is_anonymous ? open_anonymous(images, pid, program) : file->image;
}

struct mapped_image *images_adopt(struct images *images, struct images *from, int32_t pid,
                                  struct mapped_image *image) {
    if (image->is_anonymous)
        jit_adopt(images->jit, from->jit, pid);
    if (image->successor)
        return image->successor;
    struct mapped_image *successor = add_image(images, *image);
    successor->id = dict_copy_image(images->config.dict, from->config.dict, image->id);
    successor->warned = false;
    holding_move(successor->holding, images->holdings);
    *image = (struct mapped_image){.is_anonymous = image->is_anonymous, .successor = successor};
    return successor;
}

void mapped_image_add_user(struct mapped_image *image) {
    holding_add_user(image->holding);
}

void mapped_image_remove_user(struct mapped_image *image) {
    holding_remove_user(image->holding);
}

struct object *mapped_image_object(const struct mapped_image *image) {
    return image->object;
}

struct functions *mapped_image_functions(struct mapped_image *image) {
    return image->functions;
}

bool mapped_image_is_anonymous(const struct mapped_image *image) {
    return image->is_anonymous;
}

image_id mapped_image_id(const struct mapped_image *image) {
    return image->id;
}

uint64_t mapped_image_bias(const struct mapped_image *image, const struct perf_mmap *mmap) {
    uint64_t shift = 0;
    if (image->is_anonymous)
        return 0;
    if (image->object)
        object_shift_of_mapping(image->object, mmap->file_offset, mmap->size, &shift);
    return mmap->start - mmap->file_offset - shift;
}

/* Only files that samples fell in are worth a warning. */
static void warn_once(struct images *images, struct mapped_image *image,
                      enum binary_problem problem) {
    struct dict *dict = images->config.dict;
    const struct image *entry = &dict->images.at[image->id];
    if (image->warned || *dict_text(dict, entry->path) != '/')
        return;
    image->warned = true;
    const char *advice = !images->config.live ? " --symfs DIR finds a copy of it."
                         : entry->build_id    ? " `sonde symbolize` adds them from a copy of it."
                                              : "";
    if (images->files_warned++ < FILES_WARNED_LIMIT)
        dict_warn(dict, "%s %s, so its functions were left unnamed.%s",
                  dict_text(dict, entry->path), binary_problem_text(problem), advice);
    else
        dict_warn(dict, "More files were left unnamed: see the [unknown] rows.");
}

void images_set_time(struct images *images, uint64_t time_ns) {
    jit_set_time(images->jit, time_ns);
}

frame_id images_frame(struct images *images, struct mapped_image *image, int32_t pid, uint64_t bias,
                      uint64_t addr, uint32_t flags) {
    struct dict *dict = images->config.dict;
    if (image->is_anonymous)
        return jit_frame(images->jit, image->id, pid, addr + bias, flags);
    if (!image->object) {
        warn_once(images, image, image->problem);
        return dict_add_frame(dict, dict_add_unknown_symbol(dict, image->id), addr,
                              flags | FRAME_OFFSET);
    }
    holding_add_frames(image->holding, 1);
    symbol_id symbol = naming_symbol(dict, image->id, image->object, image->functions, addr, flags);
    if (dict->symbols.at[symbol].kind == SYMBOL_UNKNOWN && !object_is_intact(image->object))
        warn_once(images, image, is_released(image) ? BINARY_MISSING : BINARY_OVERWRITTEN);
    return dict_add_frame(dict, symbol, addr, flags);
}

void images_add_kernel_mapping(struct images *images, const struct perf_mmap *mmap) {
    kernel_add_mapping(images->kernel, mmap, text_or_null(images, key_of(images, mmap).build_id));
}

void images_add_kernel_symbol(struct images *images, uint64_t start, uint32_t size,
                              const char *name) {
    kernel_add_symbol(images->kernel, start, size, name);
}

void images_note_local_clock(struct images *images) {
    kernel_note_local_clock(images->kernel);
}

frame_id images_kernel_frame(struct images *images, uint64_t runtime_addr, uint32_t flags) {
    return kernel_frame(images->kernel, runtime_addr, flags);
}

void images_refresh(struct images *images) {
    jit_refresh(images->jit);
    if (images->holdings)
        holdings_review(images->holdings);
}

struct dict *images_dict(const struct images *images) {
    return images->config.dict;
}

struct object *images_object(struct images *images, image_id image) {
    const struct image_user *user = map_get(&images->users, image);
    struct object *object = user && user->image ? user->image->object : NULL;
    if (!object || !is_released(user->image))
        return object;
    struct object *again = object_try(object_path(object), NULL);
    bool is_back = again && object_reattach(object, again);
    object_destroy(again);
    if (!is_back)
        dict_warn(
            images->config.dict,
            "Some files that the job removed did not fit in memory, so they have names but no "
            "lines or code. `sonde symbolize` adds those from copies.");
    return is_back ? object : NULL;
}
