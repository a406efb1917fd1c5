#include "resolve/names/kernel.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/origins.h"
#include "object/build_id.h"
#include "resolve/names/binaries.h"
#include "resolve/names/kallsyms.h"
#include "resolve/names/naming.h"
#include "resolve/names/running_kernel.h"

enum {
    NEAR_BYTES = 128,
    NEAR_PLACES = 8192,
    KERNEL_SIZE_LIMIT = 128 << 20,
    /* More than this up to the next symbol is a gap between parts, not one function. */
    FUNCTION_SIZE_LIMIT = 1 << 18,
};

enum names_source {
    NAMES_UNSOUGHT,
    NAMES_NONE,
    NAMES_RUNNING,
    NAMES_LISTED,
    NAMES_OBJECT
};

/* Where the names of the kernel or of one module come from. */
struct names {
    image_id key;
    enum names_source source;
    uint64_t start;        /* the image's, in the addresses that the source uses */
    uint64_t stext_offset; /* how far _stext lies from the kernel's start */
    struct kallsyms listed;
    struct object *object;
    struct functions *functions;
};

struct region {
    uint64_t start, size;
    image_id image;   /* of a live module, 0 until it is sampled */
    string_id name;   /* a live module's, or that of code made at run time */
    bool is_function; /* made at run time */
};

struct kernel {
    struct dict *dict;
    bool live;
    const char *symfs;
    struct running_kernel *running;
    image_id image;     /* 0 until it is known */
    uint64_t reference; /* the recorded address of _text or _stext; 0 if it is not known */
    bool from_stext, has_local_clock;
    struct region mapped;       /* the recorded kernel's extent */
    VEC(struct region) regions; /* modules and code made at run time; later ones win */
    uint64_t modules_read_ns;
    MAP(struct names) names;
    symbol_id near[NEAR_PLACES]; /* the last function found at such an offset */
};

struct kernel *kernel_create(struct dict *dict, bool live, const char *symfs) {
    struct kernel *kernel = xcalloc(1, sizeof *kernel);
    *kernel = (struct kernel){dict, live, symfs, running_kernel_create()};
    return kernel;
}

void kernel_destroy(struct kernel *kernel) {
    if (!kernel)
        return;
    vec_each (names, &kernel->names) {
        kallsyms_deinit(&names->listed);
        functions_destroy(names->functions);
        object_destroy(names->object);
    }
    map_free(&kernel->names);
    vec_free(&kernel->regions);
    running_kernel_destroy(kernel->running);
    free(kernel);
}

static const char *build_id_of(const struct kernel *kernel, image_id image) {
    string_id build_id = kernel->dict->images.at[image].build_id;
    return build_id ? dict_text(kernel->dict, build_id) : NULL;
}

static bool is_running(const struct kernel *kernel, image_id image, const char *module) {
    AUTO_FREE char *running = running_kernel_build_id(module);
    return kernel->live || build_id_matches(build_id_of(kernel, image), running);
}

static void seek_running_module(struct kernel *kernel, struct names *names) {
    const char *name = dict_image_name(kernel->dict, names->key);
    AUTO(vec_free) module_list modules = {0};
    if (is_running(kernel, names->key, name))
        running_kernel_modules(&modules);
    vec_each (module, &modules) {
        if (!strcmp(module->name, name)) {
            names->source = NAMES_RUNNING;
            names->start = module->start;
        }
    }
}

static bool use_source(struct names *names, enum names_source source, uint64_t text,
                       uint64_t stext) {
    if (text) {
        names->source = source;
        names->start = text;
        names->stext_offset = stext ? stext - text : 0;
    }
    return text;
}

static bool seek_cached_list(const char *build_id, struct names *names) {
    AUTO_FREE char *path = binary_cache_path(build_id, "kallsyms");
    if (path)
        kallsyms_read(&names->listed, path);
    return use_source(names, NAMES_LISTED, names->listed.text_addr, names->listed.stext_addr);
}

/* A vmlinux's code starts with .head.text, if it has that, and _stext starts .text. */
static bool seek_vmlinux(const struct kernel *kernel, const char *build_id, struct names *names) {
    struct binary_query query = {"vmlinux", build_id, .symfs = kernel->symfs};
    GElf_Shdr text, head;
    if (!build_id || binary_find(&query, &names->object) != BINARY_FOUND ||
        !object_section(names->object, ".text", &text))
        return false;
    names->functions = functions_create(names->object);
    bool has_head = object_section(names->object, ".head.text", &head);
    return use_source(names, NAMES_OBJECT, has_head ? head.sh_addr : text.sh_addr, text.sh_addr);
}

void kernel_note_local_clock(struct kernel *kernel) {
    kernel->has_local_clock = true;
}

/* A file that is cut off does not name its machine. Then its clock and its kernel's end serve. */
static bool is_from_this_machine(const struct kernel *kernel) {
    const struct dict *dict = kernel->dict;
    struct origin whole = dict->origins.count ? origins_whole(dict) : (struct origin){0};
    if (!whole.host)
        return kernel->has_local_clock &&
               running_kernel_ends_at(kernel->mapped.start + kernel->mapped.size);
    struct utsname own;
    return !uname(&own) && !strcmp(dict_text(dict, whole.host), own.nodename) &&
           !strcmp(dict_text(dict, whole.kernel), own.release);
}

/* A perf.data stream has no build ids. Its kernel is this one if it lay here at the same address.
 */
static bool is_from_this_boot(const struct kernel *kernel) {
    uint64_t text, stext;
    return is_from_this_machine(kernel) && running_kernel_start(kernel->running, &text, &stext) &&
           kernel->reference == (kernel->from_stext ? stext : text);
}

static void seek_kernel(struct kernel *kernel, struct names *names) {
    const char *build_id = build_id_of(kernel, names->key);
    bool running = is_running(kernel, names->key, NULL) || (!build_id && is_from_this_boot(kernel));
    uint64_t text, stext;
    if (running && running_kernel_start(kernel->running, &text, &stext))
        use_source(names, NAMES_RUNNING, text, stext);
    else if (kernel->live ||
             !(seek_cached_list(build_id, names) || seek_vmlinux(kernel, build_id, names)))
        dict_warn(kernel->dict, "Kernel functions have no names: %s.",
                  running    ? "/proc/kallsyms hides its addresses. Run as root, or ask for "
                               "`sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`"
                  : build_id ? "the recorded kernel does not match the one that runs here, and no "
                               "vmlinux with its build id was found"
                             : "the recording does not give the kernel's build id");
}

static const struct names *names_of(struct kernel *kernel, image_id image) {
    struct names *names = map_put(&kernel->names, image);
    if (names->source == NAMES_UNSOUGHT) {
        names->source = NAMES_NONE;
        if (kernel->dict->images.at[image].kind == IMAGE_KERNEL)
            seek_kernel(kernel, names);
        else
            seek_running_module(kernel, names);
    }
    return names;
}

static bool find_function(struct kernel *kernel, const struct names *names, uint64_t addr,
                          struct function *ret) {
    if (names->source == NAMES_RUNNING)
        return running_kernel_find(kernel->running, addr, ret);
    if (names->source == NAMES_OBJECT)
        return functions_find(names->functions, addr, ret) && ret->name;
    const struct function *listed = function_list_find(&names->listed.functions, addr);
    if (listed)
        *ret = *listed;
    return listed;
}

symbol_id kernel_symbol(struct kernel *kernel, image_id image, uint64_t offset) {
    const struct names *names = names_of(kernel, image);
    symbol_id *near = &kernel->near[offset / NEAR_BYTES % NEAR_PLACES];
    const struct symbol *last = &kernel->dict->symbols.at[*near];
    if (last->key.image == image && offset - last->key.start < last->size)
        return *near;
    uint64_t addr = names->start + offset;
    struct function found;
    if (!find_function(kernel, names, addr, &found) || found.start < names->start ||
        addr - found.start > FUNCTION_SIZE_LIMIT)
        return dict_add_unknown_symbol(kernel->dict, image);
    symbol_id symbol =
        dict_add_symbol(kernel->dict, image, found.name, found.start - names->start,
                        found.size > FUNCTION_SIZE_LIMIT ? 0 : found.size, SYMBOL_NAMED);
    /* The running kernel's functions are costly to ask for, and none lies within another. */
    if (names->source == NAMES_RUNNING)
        *near = symbol;
    return symbol;
}

void kernel_add_mapping(struct kernel *kernel, const struct perf_mmap *mmap, const char *build_id) {
    if (image_kind_from_path(mmap->path) != IMAGE_KERNEL) {
        image_id image = dict_add_image(kernel->dict, mmap->path, build_id, IMAGE_MODULE);
        vec_push(&kernel->regions, (struct region){mmap->start, mmap->size, image});
    } else if (!kernel->image) {
        /* perf ends the path with a symbol's name, and gives its address as the offset. */
        kernel->image = dict_add_image(kernel->dict, "[kernel.kallsyms]", build_id, IMAGE_KERNEL);
        kernel->mapped = (struct region){mmap->start, mmap->size ? mmap->size : UINT64_MAX};
        kernel->from_stext = text_ends_with(mmap->path, "_stext");
        if (kernel->from_stext || text_ends_with(mmap->path, "_text"))
            kernel->reference = mmap->file_offset;
    }
}

void kernel_add_symbol(struct kernel *kernel, uint64_t start, uint32_t size, const char *name) {
    vec_push(&kernel->regions, (struct region){start, size, .is_function = true,
                                               .name = dict_add_string(kernel->dict, name)});
}

static bool region_covers(const struct region *region, uint64_t addr) {
    return addr >= region->start && addr - region->start < region->size;
}

/* Since Linux 6.4 a module's size counts its data, which lies elsewhere, so modules seem to
 * overlap. The one that starts nearest is right. */
static struct region *region_at(const struct kernel *kernel, uint64_t addr) {
    struct region *nearest = NULL;
    vec_each (region, &kernel->regions)
        if (region_covers(region, addr) && (!nearest || region->start >= nearest->start))
            nearest = region;
    return nearest;
}

static void read_modules(struct kernel *kernel) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (kernel->modules_read_ns && now_ns - kernel->modules_read_ns < NS_PER_S)
        return;
    AUTO(vec_free) module_list modules = {0};
    running_kernel_modules(&modules);
    vec_each (module, &modules) {
        struct region region = {module->start, module->size};
        region.name = dict_add_string(kernel->dict, module->name);
        const struct region *known = region_at(kernel, region.start);
        if (known && known->start == region.start && known->name == region.name)
            continue;
        vec_push(&kernel->regions, region);
        if (kernel->modules_read_ns)
            running_kernel_forget(kernel->running);
    }
    kernel->modules_read_ns = now_ns;
}

static frame_id region_frame(struct kernel *kernel, struct region *region, uint64_t runtime_addr,
                             uint32_t flags) {
    struct dict *dict = kernel->dict;
    const char *name = dict_text(dict, region->name);
    uint64_t offset = runtime_addr - region->start;
    if (region->is_function) {
        image_id image = text_starts_with(name, "bpf_")
                             ? dict_add_image(dict, "[bpf]", NULL, IMAGE_MODULE)
                             : kernel->image;
        return dict_add_frame(dict, dict_add_symbol(dict, image, name, 0, 0, SYMBOL_NAMED), offset,
                              flags | FRAME_OFFSET);
    }
    if (!region->image) {
        AUTO_FREE char *build_id = running_kernel_build_id(name);
        region->image = dict_add_image(dict, name, build_id, IMAGE_MODULE);
        struct names *names = map_put(&kernel->names, region->image);
        names->source = NAMES_RUNNING;
        names->start = region->start;
    }
    return dict_add_frame(
        dict, kernel_symbol(kernel, region->image, frame_code_addr(offset, flags)), offset, flags);
}

/* Where _text lay when the samples were taken, or 0. */
static uint64_t recorded_start(struct kernel *kernel) {
    const struct names *names = names_of(kernel, kernel->image);
    if (kernel->live)
        return names->start;
    if (!kernel->reference && names->source != NAMES_NONE)
        dict_warn(kernel->dict, "Kernel functions have no names: the recording does not say where "
                                "the kernel lay (see kernel.kptr_restrict).");
    if (!kernel->from_stext || !kernel->reference)
        return kernel->reference;
    return names->source == NAMES_NONE ? 0 : kernel->reference - names->stext_offset;
}

frame_id kernel_frame(struct kernel *kernel, uint64_t runtime_addr, uint32_t flags) {
    struct dict *dict = kernel->dict;
    if (kernel->live) {
        if (!kernel->image) {
            AUTO_FREE char *build_id = running_kernel_build_id(NULL);
            kernel->image = dict_add_image(dict, "[kernel.kallsyms]", build_id, IMAGE_KERNEL);
        }
        read_modules(kernel);
    }
    uint64_t code_addr = frame_code_addr(runtime_addr, flags);
    struct region *region = region_at(kernel, code_addr);
    if (region)
        return region_frame(kernel, region, runtime_addr, flags);
    /* A counter's interrupt may come late, and so give a user's address in kernel mode. */
    if (!kernel->live && !region_covers(&kernel->mapped, code_addr))
        return 0;
    uint64_t start = recorded_start(kernel);
    if (start && code_addr - start < KERNEL_SIZE_LIMIT)
        return dict_add_frame(dict, kernel_symbol(kernel, kernel->image, code_addr - start),
                              runtime_addr - start, flags);
    struct function made;
    if (!kernel->live || !running_kernel_find_generated(kernel->running, code_addr, &made))
        return dict_add_frame(dict, dict_add_unknown_symbol(dict, kernel->image), runtime_addr,
                              flags | FRAME_OFFSET);
    kernel_add_symbol(kernel, made.start, (uint32_t)made.size, made.name);
    return region_frame(kernel, vec_last(&kernel->regions), runtime_addr, flags);
}
