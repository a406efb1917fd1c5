#include "object/object.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "object/build_id.h"

enum {
    NOTES_LIMIT = 4096,
    DYNAMIC_LIMIT = 16384
};

struct object {
    char *path, *root, *build_id, *soname;
    int fd; /* -1 when the bytes are in `memory` */
    char *memory;
    enum object_source source;
    struct stat last_status; /* of the file, once `fd` no longer leads to it */
    uint64_t size;
    struct timespec modified;
    Elf *elf;
    GElf_Ehdr header;
    VEC(GElf_Phdr) segments;
    Elf_Data **contents; /* for each segment; NULL until it is read */
    VEC(GElf_Dyn) dynamic;
    bool has_code, changed;
    struct object_part parts[OBJECT_PART_COUNT];
};

/* Returns how many bytes there were. */
static size_t read_at(const struct object *object, uint64_t offset, void *ret, size_t size) {
    if (offset >= object->size)
        return 0;
    size = MIN(size, object->size - offset);
    if (object->memory) {
        memcpy(ret, object->memory + offset, size);
        return size;
    }
    ssize_t got = pread(object->fd, ret, size, (off_t)offset);
    return got < 0 ? 0 : (size_t)got;
}

static char *build_id_at(const struct object *object, uint64_t offset, uint64_t size) {
    uint8_t notes[NOTES_LIMIT];
    size_t got = read_at(object, offset, notes, MIN(size, sizeof notes));
    return build_id_in_notes(cursor_over(notes, got));
}

static char *read_build_id(const struct object *object) {
    char *id = NULL;
    vec_each (segment, &object->segments)
        if (!id && segment->p_type == PT_NOTE)
            id = build_id_at(object, segment->p_offset, segment->p_filesz);
    /* Kernel modules have no segments, and those of a debug file may be out of date. */
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !id && (section = elf_nextscn(object->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            id = build_id_at(object, header.sh_offset, header.sh_size);
    return id;
}

/* A debug file keeps the segments' addresses but not their offsets. Linkers put each segment at
 * the first offset that is congruent to its address. */
static void restore_offsets(struct object *object) {
    uint64_t end = 0;
    vec_each (segment, &object->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        segment->p_offset = end + (segment->p_vaddr - end) % MAX(segment->p_align, 1);
        segment->p_filesz = segment->p_memsz;
        end = segment->p_offset + segment->p_filesz;
    }
}

static void read_dynamic(struct object *object) {
    GElf_Phdr segment;
    if (!object_segment(object, PT_DYNAMIC, &segment))
        return;
    uint8_t bytes[DYNAMIC_LIMIT];
    size_t word = gelf_fsize(object->elf, ELF_T_ADDR, 1, EV_CURRENT);
    struct cursor entries = cursor_over(
        bytes, read_at(object, segment.p_offset, bytes, MIN(segment.p_filesz, sizeof bytes)));
    for (uint64_t tag; (tag = cursor_uint(&entries, word)) != DT_NULL;)
        vec_push(&object->dynamic, (GElf_Dyn){(int64_t)tag, {cursor_uint(&entries, word)}});

    char name[NAME_MAX + 1] = "";
    uint64_t index = object_dynamic(object, DT_SONAME), offset;
    if (index && object_offset_of_addr(object, object_dynamic(object, DT_STRTAB) + index, &offset))
        read_at(object, offset, name, NAME_MAX);
    object->soname = *name ? xstrdup(name) : NULL;
}

static struct error *read_headers(struct object *object) {
    elf_version(EV_CURRENT);
    /* Not mapped: a mapping would raise SIGBUS if the file were cut. */
    object->elf = object->memory ? elf_memory(object->memory, object->size)
                                 : elf_begin(object->fd, ELF_C_READ, NULL);
    if (!object->elf || elf_kind(object->elf) != ELF_K_ELF ||
        !gelf_getehdr(object->elf, &object->header))
        return error_new("%s is not an ELF file", object->path);
    if (object->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error_new("%s is big-endian, which sonde cannot read", object->path);
    GElf_Phdr segment;
    for (int i = 0; i < object->header.e_phnum && gelf_getphdr(object->elf, i, &segment); i++)
        vec_push(&object->segments, segment);
    object->contents = xcalloc(object->segments.count, sizeof(Elf_Data *));
    object->build_id = read_build_id(object);

    GElf_Shdr text;
    object->has_code = !object_section(object, ".text", &text) || text.sh_type != SHT_NOBITS;
    if (object->has_code)
        read_dynamic(object);
    else
        restore_offsets(object);
    return NULL;
}

static struct error *finish_opening(struct object opening, const char *path, struct object **ret) {
    struct object *object = xmemdup(&opening, sizeof opening);
    object->path = xstrdup(path);
    struct error *error = read_headers(object);
    if (error)
        object_destroy(object);
    else
        *ret = object;
    return error;
}

struct error *object_open(int fd, const char *path, struct object **ret) {
    struct stat status;
    if (fstat(fd, &status)) {
        struct error *error = error_errno("cannot read %s", path);
        close(fd);
        return error;
    }
    struct object object = {.fd = fd, .size = status.st_size, .modified = status.st_mtim};
    return finish_opening(object, path, ret);
}

struct error *object_open_memory(void *bytes, size_t size, const char *path, struct object **ret) {
    return finish_opening(
        (struct object){.fd = -1, .memory = bytes, .source = OBJECT_FROM_COPY, .size = size}, path,
        ret);
}

struct object *object_try(const char *path, const char *build_id) {
    struct stat status;
    struct object *object = NULL;
    int fd = object_open_regular(AT_FDCWD, path, 0, &status);
    if (fd >= 0)
        error_destroy(object_open(fd, path, &object));
    if (!object || !build_id || build_id_matches(build_id, object->build_id))
        return object;
    object_destroy(object);
    return NULL;
}

void object_destroy(struct object *object) {
    if (!object)
        return;
    for (size_t i = OBJECT_PART_COUNT; i--;)
        if (object->parts[i].destroy)
            object->parts[i].destroy(object->parts[i].value);
    elf_end(object->elf);
    alloc_close(&object->fd);
    vec_free(&object->segments);
    vec_free(&object->dynamic);
    free(object->contents);
    free(object->memory);
    free(object->path);
    free(object->root);
    free(object->build_id);
    free(object->soname);
    free(object);
}

int object_open_regular(int folder, const char *path, int flags, struct stat *ret) {
    AUTO_CLOSE int handle = openat(folder, path, O_PATH | O_CLOEXEC | flags);
    if (handle < 0 || fstat(handle, ret) || !S_ISREG(ret->st_mode))
        return -1;
    AUTO_FREE char *same_file = xasprintf("/proc/self/fd/%d", handle);
    return open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

const char *object_path(const struct object *object) {
    return object->path;
}

enum arch object_arch(const struct object *object) {
    return arch_from_elf_machine(object->header.e_machine);
}

const char *object_build_id(const struct object *object) {
    return object->build_id;
}

const char *object_soname(const struct object *object) {
    return object->soname;
}

bool object_is_program(const struct object *object) {
    GElf_Phdr interpreter;
    /* libc has an interpreter too, so that it can print its version. */
    return object->header.e_type == ET_EXEC || object_dynamic(object, DT_FLAGS_1) & DF_1_PIE ||
           (object_segment(object, PT_INTERP, &interpreter) && !object->soname);
}

time_t object_modified(const struct object *object) {
    return object->modified.tv_sec;
}

uint64_t object_stamp(const struct object *object) {
    uint64_t modified_ns =
        (uint64_t)object->modified.tv_sec * NS_PER_S + (uint64_t)object->modified.tv_nsec;
    return object->build_id || object->memory ? 0 : modified_ns ^ object->size << 32;
}

bool object_has_code(const struct object *object) {
    return object->has_code;
}

bool object_is_intact(struct object *object) {
    struct stat now;
    object->changed |= object->source == OBJECT_RELEASED;
    if (object->source == OBJECT_FROM_COPY || object->changed)
        return !object->changed;
    if (fstat(object->fd, &now) || (uint64_t)now.st_size != object->size) {
        object->changed = true;
    } else if (now.st_mtim.tv_sec != object->modified.tv_sec ||
               now.st_mtim.tv_nsec != object->modified.tv_nsec) {
        /* It may only have been touched, or copied over with the same build. */
        AUTO_FREE char *build_id = read_build_id(object);
        object->changed = !build_id_matches(object->build_id, build_id);
        object->modified = now.st_mtim;
    }
    return !object->changed;
}

bool object_is_deleted(const struct object *object) {
    struct stat now;
    return !fstat(object_fd(object), &now) && !now.st_nlink;
}

bool object_is_same_file(const struct object *object, const struct object *other) {
    struct stat a = object->last_status, b;
    bool is_open = object->source == OBJECT_FROM_FILE;
    if ((is_open && fstat(object->fd, &a)) || fstat(other->fd, &b))
        return false;
    /* The inode of a file that nobody holds may go to another. */
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino &&
           (is_open || (a.st_size == b.st_size && a.st_ctim.tv_sec == b.st_ctim.tv_sec &&
                        a.st_ctim.tv_nsec == b.st_ctim.tv_nsec));
}

enum object_source object_source(const struct object *object) {
    return object->source;
}

uint64_t object_size(const struct object *object) {
    return object->size;
}

int object_fd(const struct object *object) {
    return object->source == OBJECT_FROM_FILE ? object->fd : -1;
}

/* libelf keeps the descriptor's number, so what that leads to is changed instead. */
static bool read_from(struct object *object, int fd, enum object_source source) {
    if (object->source == OBJECT_FROM_FILE && fstat(object->fd, &object->last_status))
        object->last_status = (struct stat){0};
    if (dup3(fd, object->fd, O_CLOEXEC) < 0)
        return false;
    object->source = source;
    return true;
}

void object_copy(struct object *object) {
    if (object->source != OBJECT_FROM_FILE)
        return;
    AUTO_CLOSE int copy = memfd_create("object", MFD_CLOEXEC);
    for (off_t done = 0; (uint64_t)done < object->size;)
        if (sendfile(copy, object->fd, &done, object->size - (uint64_t)done) <= 0)
            return;
    if (object_is_intact(object))
        read_from(object, copy, OBJECT_FROM_COPY);
}

void object_release(struct object *object) {
    if (object->memory || object->source == OBJECT_RELEASED)
        return;
    object_is_intact(object); /* the last chance to notice a change */
    AUTO_CLOSE int nothing = open("/", O_PATH | O_CLOEXEC);
    read_from(object, nothing, OBJECT_RELEASED);
}

bool object_reattach(struct object *object, const struct object *other) {
    return !object->changed && object_is_same_file(object, other) &&
           read_from(object, other->fd, OBJECT_FROM_FILE);
}

Elf *object_elf(const struct object *object) {
    return object->elf;
}

struct object_part *object_part(struct object *object, enum object_part_kind kind) {
    return &object->parts[kind];
}

const char *object_root(const struct object *object) {
    return object->root;
}

void object_set_root(struct object *object, const char *root) {
    free(object->root);
    object->root = xstrdup(root);
}

Elf_Scn *object_section(const struct object *object, const char *name, GElf_Shdr *ret) {
    size_t names;
    if (elf_getshdrstrndx(object->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        const char *found =
            gelf_getshdr(section, ret) ? elf_strptr(object->elf, names, ret->sh_name) : NULL;
        if (found && !strcmp(found, name))
            return section;
    }
    return NULL;
}

static struct cursor cursor_over_data(const Elf_Data *data) {
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : (struct cursor){0};
}

struct cursor object_section_bytes(Elf_Scn *section) {
    return cursor_over_data(elf_getdata(section, NULL));
}

bool object_segment(const struct object *object, uint32_t type, GElf_Phdr *ret) {
    vec_each (segment, &object->segments) {
        if (segment->p_type == type) {
            *ret = *segment;
            return true;
        }
    }
    return false;
}

static const GElf_Phdr *segment_at(const struct object *object, uint64_t elf_addr) {
    vec_each (segment, &object->segments)
        if (segment->p_type == PT_LOAD && elf_addr - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

struct cursor object_bytes_from(const struct object *object, uint64_t elf_addr) {
    const GElf_Phdr *segment = segment_at(object, elf_addr);
    if (!segment || !object->has_code)
        return (struct cursor){0};
    Elf_Data **contents = &object->contents[segment - object->segments.at];
    if (!*contents)
        *contents = elf_getdata_rawchunk(object->elf, (int64_t)segment->p_offset, segment->p_filesz,
                                         ELF_T_BYTE);
    struct cursor bytes = cursor_over_data(*contents);
    cursor_bytes(&bytes, elf_addr - segment->p_vaddr);
    return bytes;
}

uint64_t object_dynamic(const struct object *object, int64_t tag) {
    vec_each (entry, &object->dynamic)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

bool object_addr_of_offset(const struct object *object, uint64_t file_offset, uint64_t *ret) {
    vec_each (segment, &object->segments) {
        if (segment->p_type == PT_LOAD && file_offset - segment->p_offset < segment->p_filesz) {
            *ret = file_offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

bool object_offset_of_addr(const struct object *object, uint64_t elf_addr, uint64_t *ret) {
    const GElf_Phdr *segment = segment_at(object, elf_addr);
    if (segment)
        *ret = elf_addr - segment->p_vaddr + segment->p_offset;
    return segment;
}

bool object_shift_of_mapping(const struct object *object, uint64_t file_offset, uint64_t size,
                             uint64_t *ret) {
    uint64_t most = 0;
    vec_each (segment, &object->segments) {
        uint64_t from = MAX(file_offset, segment->p_offset);
        uint64_t to = MIN(file_offset + size, segment->p_offset + segment->p_filesz);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && to > from &&
            to - from > most) {
            most = to - from;
            *ret = segment->p_vaddr - segment->p_offset;
        }
    }
    return most > 0;
}

bool object_read(struct object *object, uint64_t elf_addr, void *ret, size_t size) {
    const GElf_Phdr *segment = segment_at(object, elf_addr);
    if (!segment || !object->has_code || object->changed)
        return false;
    uint64_t skipped = elf_addr - segment->p_vaddr;
    return size <= segment->p_filesz - skipped &&
           read_at(object, segment->p_offset + skipped, ret, size) == size;
}
