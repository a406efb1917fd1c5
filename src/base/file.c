#include "base/file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"

enum {
    READ_STEP = 1 << 14,
    TEXT_LIMIT = 64 << 20,
};

struct error *file_read_fd(int fd, size_t limit, struct buffer *ret) {
    for (size_t total = 0; total <= limit;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_claim(ret, READ_STEP), READ_STEP));
        ret->count -= READ_STEP - (size_t)MAX(got, 0);
        if (got <= 0)
            return got ? error_errno("cannot read") : NULL;
        total += (size_t)got;
    }
    errno = EFBIG;
    return error_errno("the limit is %zu bytes", limit);
}

struct error *file_read(const char *path, size_t limit, struct buffer *ret) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    return error_wrap(file_read_fd(fd, limit, ret), "%s", path);
}

char *file_text(const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    AUTO_FREE char *path = xvasprintf(path_format, arguments);
    va_end(arguments);
    AUTO(buffer_deinit) struct buffer contents = {0};
    struct error *error = file_read(path, TEXT_LIMIT, &contents);
    char *text = error ? NULL : xstrdup(text_trim(buffer_string(&contents)));
    error_destroy(error);
    return text;
}

long long file_number(const char *path, long long otherwise) {
    AUTO_FREE char *text = file_text("%s", path);
    return text && *text ? strtoll(text, NULL, 0) : otherwise;
}

char *file_field(const char *text, const char *key) {
    for (const char *line = text; line && *line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!text_starts_with(line, key))
            continue;
        const char *value = line + strlen(key);
        value += strspn(value, " \t");
        if (*value++ != ':')
            continue;
        value += strspn(value, " \t");
        return xstrndup(value, strcspn(value, "\n"));
    }
    return NULL;
}

bool file_write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)bytes + done, size - done);
        if (wrote < 0)
            return false;
        done += (size_t)wrote;
    }
    return true;
}
