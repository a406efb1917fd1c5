#include "object/debug_file.h"

#include <fcntl.h>
#include <lzma.h>
#include <zlib.h>

#include "base/text.h"

enum {
    MINI_DEBUG_INFO_LIMIT = 256 << 20,
    BLOCK_SIZE = 1 << 16
};

static void list_debug_folders(const char *root, owned_text_list *ret) {
    const char *path = getenv("SONDE_DEBUG_PATH");
    text_split(path ? path : "/usr/lib/debug", ":", ret);
    for (size_t i = 0, count = ret->count; root && i < count; i++)
        vec_push(ret, xasprintf("%s/%s", root, ret->at[i]));
}

struct object *debug_file_by_build_id(const char *build_id, const char *root) {
    if (!build_id || strlen(build_id) <= 2)
        return NULL;
    AUTO(text_list_free) owned_text_list folders = {0};
    list_debug_folders(root, &folders);
    vec_each (folder, &folders) {
        AUTO_FREE char *path =
            xasprintf("%s/.build-id/%.2s/%s.debug", *folder, build_id, build_id + 2);
        struct object *found = object_try(path, build_id);
        if (found)
            return found;
    }
    return NULL;
}

static struct object *try_with_checksum(const char *path, uint32_t expected) {
    struct stat status;
    int fd = object_open_regular(AT_FDCWD, path, 0, &status);
    struct object *found = NULL;
    if (fd >= 0)
        error_destroy(object_open(fd, path, &found));
    if (!found)
        return NULL;
    uint8_t block[BLOCK_SIZE];
    uLong checksum = 0;
    for (ssize_t got; (got = read(fd, block, sizeof block)) > 0;)
        checksum = crc32(checksum, block, (uInt)got);
    if (checksum == expected)
        return found;
    object_destroy(found);
    return NULL;
}

/* The places that gdb tries. */
static void list_link_paths(const char *path, const char *link, const char *root,
                            owned_text_list *ret) {
    AUTO_FREE char *home = xstrndup(path, (size_t)(text_base_name(path) - path));
    if (strcmp(link, text_base_name(path)) != 0)
        vec_push(ret, xasprintf("%s%s", home, link));
    vec_push(ret, xasprintf("%s.debug/%s", home, link));
    for (size_t i = 0, count = ret->count; root && i < count; i++)
        vec_push(ret, xasprintf("%s/%s", root, ret->at[i]));
    AUTO(text_list_free) owned_text_list folders = {0};
    list_debug_folders(root, &folders);
    vec_each (folder, &folders) {
        vec_push(ret, xasprintf("%s/%s%s", *folder, home, link));
        vec_push(ret, xasprintf("%s/%s", *folder, link));
    }
}

static struct object *follow_debug_link(const struct object *object, const char *root) {
    GElf_Shdr header;
    struct cursor bytes = object_section_bytes(object_section(object, ".gnu_debuglink", &header));
    const char *link = cursor_string(&bytes);
    cursor_bytes(&bytes, -(strlen(link) + 1) % 4);
    uint32_t checksum = cursor_u32(&bytes);
    if (bytes.failed || strchr(link, '/'))
        return NULL;
    AUTO(text_list_free) owned_text_list paths = {0};
    list_link_paths(object_path(object), link, root, &paths);
    const char *build_id = object_build_id(object);
    vec_each (path, &paths) {
        /* A build id proves as much as the checksum, without reading the whole file. */
        struct object *found =
            build_id ? object_try(*path, build_id) : try_with_checksum(*path, checksum);
        if (found)
            return found;
    }
    return NULL;
}

static bool decompress_xz(struct cursor packed, struct buffer *ret) {
    lzma_stream stream = {.next_in = packed.at, .avail_in = packed.left};
    lzma_ret status = lzma_stream_decoder(&stream, MINI_DEBUG_INFO_LIMIT, 0);
    while (status == LZMA_OK && ret->count < MINI_DEBUG_INFO_LIMIT) {
        stream.next_out = (uint8_t *)buffer_claim(ret, BLOCK_SIZE);
        stream.avail_out = BLOCK_SIZE;
        status = lzma_code(&stream, LZMA_FINISH);
        ret->count -= stream.avail_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

static struct object *unpack_mini_debug_info(const struct object *object) {
    GElf_Shdr header;
    struct cursor packed = object_section_bytes(object_section(object, ".gnu_debugdata", &header));
    struct buffer bytes = {0};
    struct object *found = NULL;
    if (packed.left && decompress_xz(packed, &bytes))
        error_destroy(object_open_memory(bytes.at, bytes.count, object_path(object), &found));
    else
        buffer_deinit(&bytes);
    return found;
}

static struct object *find(const struct object *object, const char *root) {
    struct object *found = debug_file_by_build_id(object_build_id(object), root);
    if (!found)
        found = follow_debug_link(object, root);
    return found ? found : unpack_mini_debug_info(object);
}

static void destroy(void *debug_file) {
    object_destroy(debug_file);
}

void debug_file_set(struct object *object, struct object *debug_file) {
    object_destroy(object_part(object, OBJECT_DEBUG_FILE)->value);
    *object_part(object, OBJECT_DEBUG_FILE) = (struct object_part){debug_file, destroy};
}

struct object *debug_file_of(struct object *object) {
    const struct object_part *part = object_part(object, OBJECT_DEBUG_FILE);
    if (!part->destroy && object_has_code(object))
        debug_file_set(object, find(object, object_root(object)));
    return part->value;
}
