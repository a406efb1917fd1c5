#include "store/rank_file.h"

#include <fcntl.h>

struct error *rank_file_open(int folder, const char *name, int *ret) {
    *ret = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return *ret < 0 ? error_errno("cannot open it") : NULL;
}

struct rank_file *rank_file_load(int folder, const char *name,
                                 struct error *(*load)(int fd, struct recording *ret)) {
    struct rank_file *file = xcalloc(1, sizeof *file);
    AUTO_CLOSE int fd = -1;
    file->error = rank_file_open(folder, name, &fd);
    if (!file->error)
        file->error = load(fd, &file->recording);
    return file;
}

void rank_file_destroy(void *file) {
    recording_deinit(&((struct rank_file *)file)->recording);
    error_destroy(((struct rank_file *)file)->error);
    free(file);
}
