#include "resolve/names/locations.h"

#include <fcntl.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"

bool locator_init(struct locator *locator, struct dict *dict, struct object *object) {
    *locator = (struct locator){.dict = dict, .object = object};
    const char *problem;
    locator->lines = lines_of(object, &problem);
    if (problem)
        dict_warn(dict, "%s.", problem);
    return locator->lines;
}

void locator_deinit(struct locator *locator) {
    const char *dwo = locator->lines ? lines_missing_dwo(locator->lines) : NULL;
    if (dwo)
        dict_warn(locator->dict,
                  "%s lacks some inlined calls: %s is missing or is another build, and is in no "
                  ".dwp file beside it.",
                  object_path(locator->object), dwo);
    vec_free(&locator->places);
}

/* A text that was edited after the build is not what the lines refer to, so it gets no print. */
static void take_fingerprint(const char *path, time_t built, struct source_file *file) {
    struct stat status;
    AUTO_CLOSE int fd = *path == '/' ? object_open_regular(AT_FDCWD, path, 0, &status) : -1;
    if (fd < 0 || !status.st_size || status.st_mtim.tv_sec > built)
        return;
    AUTO(buffer_deinit) struct buffer text = {0};
    struct error *error = file_read_fd(fd, SOURCE_SIZE_LIMIT, &text);
    if (!error) {
        file->size = text.count;
        file->hash = XXH3_64bits(text.at, text.count);
    }
    error_destroy(error);
}

file_id locations_add_file(struct dict *dict, const char *path, time_t built) {
    size_t known = dict->files.count;
    file_id file = map_intern(&dict->files, dict_add_string(dict, path));
    if (file == known)
        take_fingerprint(path, built, &dict->files.at[file]);
    return file;
}

location_id locator_find(struct locator *locator, symbol_id symbol, uint64_t elf_addr) {
    struct dict *dict = locator->dict;
    locator->end = lines_find(locator->lines, elf_addr, &locator->places);
    image_id image = dict_symbol_image(dict, symbol);
    location_id location = 0;
    for (size_t i = locator->places.count; i--;) {
        const struct place *place = &locator->places.at[i];
        if (place->function)
            symbol = dict_add_symbol(dict, image, place->function, 0, 0, SYMBOL_INLINED);
        file_id file = locations_add_file(dict, place->file, object_modified(locator->object));
        location = map_intern(&dict->locations, symbol, file, place->line, location);
    }
    return location;
}
