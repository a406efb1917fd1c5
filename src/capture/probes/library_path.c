#include "capture/probes/library_path.h"

#include <ctype.h>
#include <libgen.h>

#include "base/text.h"

static bool has_stem(const char *file_name, const char *stem) {
    if (!text_starts_with(file_name, stem))
        return false;
    const char *rest = file_name + strlen(stem);
    if (!*rest || text_starts_with(rest, ".so"))
        return true;
    bool is_version = (*rest == '.' || *rest == '-') && isdigit((unsigned char)rest[1]);
    return is_version && strstr(file_name, ".so");
}

bool library_is_named(const char *file_name, const char *name) {
    return has_stem(file_name, name) ||
           (text_starts_with(file_name, "lib") && has_stem(file_name + strlen("lib"), name));
}

void library_dynamic_texts(const struct object *object, int64_t tag, text_list *ret) {
    GElf_Phdr segment;
    if (!object || !object_segment(object, PT_DYNAMIC, &segment))
        return;
    struct cursor texts = object_bytes_from(object, object_dynamic(object, DT_STRTAB));
    struct cursor entries = object_bytes_from(object, segment.p_vaddr);
    size_t word = gelf_getclass(object_elf(object)) == ELFCLASS64 ? 8 : 4;
    for (uint64_t found; (found = cursor_uint(&entries, word));) {
        struct cursor text = texts;
        cursor_bytes(&text, cursor_uint(&entries, word));
        if (found == (uint64_t)tag && text.left)
            vec_push(ret, cursor_string(&text));
    }
}

static char *with_origin(const char *folder, const struct object *object) {
    static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (!text_starts_with(folder, spellings[i]))
            continue;
        /* The loader knows a program by its real path, and a library by the one it was found at. */
        AUTO_FREE char *path = object_is_program(object) ? realpath(object_path(object), NULL)
                                                         : xstrdup(object_path(object));
        return xasprintf("%s%s", dirname(path), folder + strlen(spellings[i]));
    }
    return xstrdup(folder);
}

static void add_folders(const struct object *object, int64_t tag, owned_text_list *ret) {
    AUTO(vec_free) text_list lists = {0};
    AUTO(text_list_free) owned_text_list folders = {0};
    library_dynamic_texts(object, tag, &lists);
    vec_each (list, &lists)
        text_split(*list, ":", &folders);
    vec_each (folder, &folders)
        vec_push(ret, with_origin(*folder, object));
}

void library_folders(const struct object *user, const struct object *program,
                     owned_text_list *ret) {
    if (user && !object_dynamic(user, DT_RUNPATH)) {
        add_folders(user, DT_RPATH, ret);
        add_folders(program, DT_RPATH, ret);
    }
    /* An empty entry means the working directory. */
    const char *variable = getenv("LD_LIBRARY_PATH");
    AUTO_FREE char *copy = variable && *variable ? xstrdup(variable) : NULL;
    for (char *rest = copy, *folder; (folder = strsep(&rest, ":;"));)
        vec_push(ret, xstrdup(*folder ? folder : "."));
    add_folders(user, DT_RUNPATH, ret);
}

void library_system_folders(owned_text_list *ret) {
    vec_push(ret, xasprintf("/lib/%s-linux-gnu", arch_name(ARCH_HOST)));
    vec_push(ret, xasprintf("/usr/lib/%s-linux-gnu", arch_name(ARCH_HOST)));
    text_split("/lib64:/usr/lib64:/lib:/usr/lib", ":", ret);
}

static const char *text_at(struct cursor cache, uint32_t offset) {
    cursor_bytes(&cache, offset);
    return cursor_string(&cache);
}

void library_cache_find(struct cursor cache, const char *name, owned_text_list *ret) {
    static const char magic[] = "glibc-ld.so.cache1.1";
    enum {
        REST_OF_HEADER = 24,
        REST_OF_ENTRY = 12,
    };
    /* A table in an older format may come first. Offsets count from the magic. */
    const uint8_t *start = cache.left ? memmem(cache.at, cache.left, magic, strlen(magic)) : NULL;
    if (!start)
        return;
    cursor_bytes(&cache, (size_t)(start - cache.at));
    struct cursor entries = cache;
    cursor_bytes(&entries, strlen(magic));
    uint32_t count = cursor_u32(&entries);
    cursor_bytes(&entries, REST_OF_HEADER);
    for (; count && entries.left; count--) {
        cursor_u32(&entries); /* flags */
        const char *file_name = text_at(cache, cursor_u32(&entries));
        const char *path = text_at(cache, cursor_u32(&entries));
        if (cursor_bytes(&entries, REST_OF_ENTRY) && library_is_named(file_name, name))
            vec_push(ret, xstrdup(path));
    }
}
