#include "cli/output_stream.h"

#include <string.h>

#include "cli/message.h"
#include "store/output_file.h"

static bool names_file(const char *path) {
    return path && strcmp(path, "-") != 0;
}

struct error *output_stream_create(const char *path, bool *is_regular, FILE **stream) {
    if (!names_file(path))
        return NULL;
    struct output_file file;
    TRY(output_file_create(path, OUTPUT_REPLACE, &file));
    if (file.kept_old)
        message_note("%s was a recording, and is now %s.old", path, path);
    *is_regular = file.is_regular;
    *stream = fdopen(file.fd, "w");
    if (!*stream)
        alloc_failed();
    return NULL;
}

struct error *output_stream_open(const char *path, FILE **stream) {
    return output_stream_create(path, &(bool){false}, stream);
}

struct error *output_stream_close(const char *path, FILE *stream) {
    if (!names_file(path))
        return NULL;
    bool failed = ferror(stream);
    return fclose(stream) || failed ? error_errno("cannot write %s", path) : NULL;
}
