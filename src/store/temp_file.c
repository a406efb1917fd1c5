#include "store/temp_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"

enum {
    COPY_STEP = 1 << 18,
};

static const char *temp_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

struct error *temp_file_explain(struct error *error) {
    return error_wrap(error, "a temporary file in %s (TMPDIR chooses the folder)", temp_folder());
}

struct error *temp_file_create(int *ret) {
    AUTO_FREE char *path = xasprintf("%s/sonde-XXXXXX", temp_folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return temp_file_explain(error_errno("cannot create it"));
    unlink(path);
    *ret = fd;
    return NULL;
}

static struct error *copy_stream(const void *start, size_t start_size, int from, int to) {
    AUTO_FREE char *bytes = xmalloc(COPY_STEP);
    for (bool ok = file_write_all(to, start, start_size); ok;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(from, bytes, COPY_STEP));
        if (got <= 0)
            return got || lseek(to, 0, SEEK_SET) ? error_errno("cannot read") : NULL;
        ok = file_write_all(to, bytes, (size_t)got);
    }
    return temp_file_explain(error_errno("cannot write"));
}

struct error *temp_file_from_stream(const void *start, size_t start_size, int fd, int *ret) {
    int copy = -1;
    TRY(temp_file_create(&copy));
    struct error *error = copy_stream(start, start_size, fd, copy);
    if (error)
        close(copy);
    else
        *ret = copy;
    return error;
}
