#include "resolve/tasks/remapped.h"

#include <fcntl.h>
#include <limits.h>

#include "object/object.h"
#include "resolve/tasks/procfs.h"

enum {
    BLOCK_SIZE = 4096,
    BLOCKS_COMPARED = 64, /* spread evenly over the text */
    PATCHED_ONE_IN = 64,  /* bytes may differ, for breakpoints and relocations */
};

enum likeness {
    LIKENESS_UNKNOWN,
    LIKENESS_SAME,
    LIKENESS_OTHER,
};

/* Addresses of a process at which an object's code would be, if it lay at `bias`. */
struct text {
    struct object *object;
    uint64_t bias, start, end;
    uint64_t file_offset;
};

/* Steps `*index` to the object's next loadable segment that has these flags. */
static bool next_segment(const struct object *object, uint32_t flags, int *index, GElf_Phdr *ret) {
    while (gelf_getphdr(object_elf(object), (*index)++, ret))
        if (ret->p_type == PT_LOAD && (ret->p_flags & flags) == flags)
            return true;
    return false;
}

/* Steps to the next executable segment that reaches into `area`, and sets `text` to that part. */
static bool next_text(struct text *text, const struct perf_mmap *area, int *index) {
    for (GElf_Phdr segment; next_segment(text->object, PF_X, index, &segment);) {
        uint64_t start = text->bias + segment.p_vaddr;
        text->start = MAX(start, area->start);
        text->end = MIN(start + segment.p_filesz, area->start + area->size);
        text->file_offset = segment.p_offset + (text->start - start);
        if (text->start < text->end)
            return true;
    }
    return false;
}

/* Zeroes say nothing, as the copy may be under way. */
static enum likeness compare_block(const struct text *text, int memory, uint64_t addr) {
    uint8_t found[BLOCK_SIZE], expected[BLOCK_SIZE];
    size_t size = MIN(BLOCK_SIZE, text->end - addr), used = 0, different = 0;
    if (pread(memory, found, size, (off_t)addr) != (ssize_t)size ||
        !object_read(text->object, addr - text->bias, expected, size))
        return LIKENESS_UNKNOWN;
    for (size_t i = 0; i < size; i++) {
        used += found[i] != 0;
        different += found[i] && found[i] != expected[i];
    }
    return !used                               ? LIKENESS_UNKNOWN
           : different > used / PATCHED_ONE_IN ? LIKENESS_OTHER
                                               : LIKENESS_SAME;
}

static enum likeness compare(const struct text *text, int32_t pid) {
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
    AUTO_CLOSE int memory = pid ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    uint64_t step = ((text->end - text->start) / BLOCK_SIZE / BLOCKS_COMPARED + 1) * BLOCK_SIZE;
    enum likeness all = LIKENESS_UNKNOWN;
    for (uint64_t addr = text->start; memory >= 0 && addr < text->end && all != LIKENESS_OTHER;
         addr += step) {
        enum likeness block = compare_block(text, memory, addr);
        all = block == LIKENESS_UNKNOWN ? all : block;
    }
    return all;
}

static struct perf_mmap mapping_of(const struct text *text, struct perf_mmap file) {
    file.start = text->start;
    file.size = text->end - text->start;
    file.file_offset = text->file_offset;
    file.executable = true;
    return file;
}

/* While the mappings are followed */

static bool keeps_names(const struct text *text, image_id image, bool is_anonymous,
                        const struct remap_process *process) {
    enum likeness likeness = compare(text, process->pid);
    if (likeness != LIKENESS_UNKNOWN || !is_anonymous || image != process->program)
        return likeness == LIKENESS_SAME;
    dict_warn(process->dict,
              "%s put anonymous memory in place of its text. It is named as a copy of that text, "
              "which could not be checked.",
              dict_image_name(process->dict, image));
    return true;
}

void remapped_map(struct space *space, const struct perf_mmap *mmap, struct mapped_image *image,
                  const struct remap_process *process) {
    AUTO(vec_free)
    VEC(struct kept {
        struct perf_mmap mmap;
        struct mapped_image *image;
    }) kept = {0};
    /* A mapping that only touches the area may be what is left of the same segment. */
    for (const struct mapping *old = space_next(space, mmap->start - 1);
         old && old->start <= mmap->start + mmap->size; old = space_next(space, old->end)) {
        struct text text = {mapped_image_object(old->image), old->bias};
        for (int index = 0; text.object && next_text(&text, mmap, &index);)
            if (keeps_names(&text, mapped_image_id(old->image), mapped_image_is_anonymous(image),
                            process))
                vec_push(&kept, (struct kept){mapping_of(&text, *mmap), old->image});
    }
    space_map(space, mmap, image);
    vec_each (piece, &kept)
        space_map(space, &piece->mmap, piece->image);
}

/* For a process that is already running */

struct survey {
    int32_t pid;
    void (*visit)(void *context, const struct perf_mmap *mmap);
    void *context;
    uint64_t code_start;   /* of the program */
    struct perf_mmap last; /* the line before; it borrows from the list */
};

static void visit_copies(const struct survey *survey, struct text text,
                         const struct perf_mmap *file, const struct perf_mmap *area) {
    for (int index = 0; next_text(&text, area, &index);) {
        struct perf_mmap mmap = mapping_of(&text, *file);
        if (compare(&text, survey->pid) == LIKENESS_SAME)
            survey->visit(survey->context, &mmap);
    }
}

/* A page of the file may belong to two segments, so each is tried. */
static void try_neighbour(const struct survey *survey, const struct perf_mmap *file,
                          const struct perf_mmap *area) {
    AUTO_FREE char *path = xasprintf("/proc/%d/root%s", survey->pid, file->path);
    struct object *object = object_try(path, NULL);
    GElf_Phdr segment;
    for (int index = 0; object && next_segment(object, 0, &index, &segment);) {
        uint64_t bias = file->start - file->file_offset + segment.p_offset - segment.p_vaddr;
        if (segment.p_offset < file->file_offset + file->size &&
            file->file_offset < segment.p_offset + segment.p_filesz)
            visit_copies(survey, (struct text){object, bias}, file, area);
    }
    object_destroy(object);
}

/* Every segment of the program may have been moved, so that no mapping names it. */
static void try_program(const struct survey *survey, const struct perf_mmap *area) {
    AUTO_FREE char *link = xasprintf("/proc/%d/exe", survey->pid);
    char path[PATH_MAX] = "";
    struct stat status;
    if (readlink(link, path, sizeof path - 1) < 0 || stat(link, &status))
        return;
    struct object *object = object_try(link, NULL);
    GElf_Phdr segment;
    if (object && next_segment(object, PF_X, &(int){0}, &segment))
        visit_copies(survey, (struct text){object, survey->code_start - segment.p_vaddr},
                     &(struct perf_mmap){.path = path, .inode = status.st_ino}, area);
    object_destroy(object);
}

static bool may_be_copy(const struct perf_mmap *mmap) {
    return mmap->executable &&
           (image_kind_from_path(mmap->path) == IMAGE_JIT || strstr(mmap->path, " (deleted)"));
}

static bool is_file(const struct perf_mmap *mmap) {
    return mmap->inode && !strstr(mmap->path, " (deleted)");
}

static void survey_mapping(void *context, const struct perf_mmap *mmap) {
    struct survey *survey = context;
    if (may_be_copy(mmap) && is_file(&survey->last))
        try_neighbour(survey, &survey->last, mmap);
    if (may_be_copy(&survey->last) && is_file(mmap))
        try_neighbour(survey, mmap, &survey->last);
    if (may_be_copy(mmap) && survey->code_start - mmap->start < mmap->size)
        try_program(survey, mmap);
    survey->last = *mmap;
}

void remapped_each(int32_t pid, void (*visit)(void *context, const struct perf_mmap *mmap),
                   void *context) {
    struct survey survey = {pid, visit, context, procfs_code_start(pid)};
    procfs_each_area(pid, survey_mapping, &survey);
}
