#include "cli/output_stream.h"

#include <string.h>

#include "cli/message.h"
#include "store/output_check.h"

struct error *output_stream_open_beside(struct output_stream *output, const char *path,
                                        const text_list *command, FILE **stream) {
    *output =
        (struct output_stream){.path = path, .replaces_input = output_may_be_input(path, command)};
    if (!path || !strcmp(path, "-"))
        return NULL;
    TRY(output_check_rank_file(path));
    TRY(output_file_create(path, output->replaces_input ? OUTPUT_KEEP_OLD : OUTPUT_REPLACE,
                           &output->file));
    *stream = output->stream = fdopen(output->file.fd, "w");
    if (!*stream)
        alloc_failed();
    return NULL;
}

struct error *output_stream_open(struct output_stream *output, const char *path, FILE **stream) {
    return output_stream_open_beside(output, path, &(text_list){0}, stream);
}

static struct error *publish(struct output_stream *output) {
    if (fflush(output->stream) || ferror(output->stream))
        return error_errno("cannot write %s", output->path);
    return output_file_publish(&output->file);
}

void output_stream_publish(struct output_stream *output) {
    if (output->stream)
        error_destroy(output->replaces_input ? output_file_keep_draft(&output->file)
                                             : publish(output));
}

struct error *output_stream_close(struct output_stream *output, struct error *error) {
    if (!output->stream)
        return error;
    if (!error)
        error = publish(output);
    if (output->file.kept_old)
        message_note("%s was %s, and is now %s.old", output->path,
                     output->replaces_input ? "given to the command" : "a recording", output->path);
    output->file.fd = -1; /* the stream owns it */
    if (fclose(output->stream))
        error = error_first(error, error_errno("cannot write %s", output->path));
    return error_first(error, output_file_close(&output->file));
}
