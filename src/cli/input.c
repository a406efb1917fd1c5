#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/output_file.h"
#include "cli/run_label.h"
#include "object/demangle.h"
#include "store/recording.h"
#include "store/temp_file.h"

const struct option_spec input_option_specs[] = {
    {"symfs", 0, OPTION_TEXT, offsetof(struct input_options, symfs), "DIR",
     "look for the binaries of a perf.data file under DIR"},
    {NULL},
};

/* Enough of an input's first bytes to tell its kind. */
struct head {
    char bytes[FILE_MAGIC_SIZE];
    size_t size;
};

static struct error *read_head(int fd, const char *name, struct head *ret) {
    while (ret->size < sizeof ret->bytes) {
        ssize_t got =
            TEMP_FAILURE_RETRY(read(fd, ret->bytes + ret->size, sizeof ret->bytes - ret->size));
        if (got <= 0)
            return got ? error_errno("cannot read %s", name) : NULL;
        ret->size += (size_t)got;
    }
    return NULL;
}

static struct error *open_recording(int fd, bool is_regular, const struct head *head,
                                    const char *name, struct source **ret) {
    int copy = -1;
    if (!is_regular)
        TRY(error_wrap(temp_file_from_stream(head->bytes, head->size, fd, &copy), "%s", name));
    else if ((copy = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_errno("cannot open %s", name);
    return recording_open(copy, name, ret);
}

static struct error *open_source(const char *path, const struct input_options *options,
                                 struct source **ret) {
    (void)options;
    bool is_stdin = !strcmp(path, "-");
    const char *name = is_stdin ? "the standard input" : path;
    AUTO_CLOSE int fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return error_errno("cannot open %s", name);
    struct head head = {0};
    TRY(read_head(fd, name, &head));
    if (chunk_has_file_magic(head.bytes, head.size))
        return open_recording(fd, S_ISREG(status.st_mode), &head, name, ret);
    return error_new(head.size ? "%s is not a recording" : "%s is empty", name);
}

static void demangle_symbols(struct dict *dict) {
    vec_each (symbol, &dict->symbols) {
        AUTO_FREE char *name = demangle(dict_text(dict, symbol->key.raw_name));
        if (name)
            symbol->name = dict_add_string(dict, name);
    }
}

struct error *input_open(const char *path, const struct input_options *options,
                         struct source **ret) {
    struct stat status;
    if (!path && lstat(LATEST_RUN, &status) && errno == ENOENT)
        return error_new("there is no recording here (no " LATEST_RUN "): name one, or make one "
                         "with: sonde record -- ./program");
    TRY(open_source(path ? path : LATEST_RUN, options, ret));
    demangle_symbols((*ret)->dict);
    return NULL;
}

struct error *input_open_runs(const text_list *operands, const struct input_options *options,
                              const struct filter *filter, run_list *ret) {
    size_t count = MAX(operands->count, 1);
    AUTO(text_list_free) owned_text_list labels = {0};
    for (size_t i = 0; i < count; i++) {
        struct source *source = NULL;
        TRY(input_open(operands->count ? operands->at[i] : NULL, options, &source));
        vec_push(&labels, run_label_choose(source->dict, operands, i, &labels));
        struct run *run = NULL;
        TRY(run_create(source, labels.at[i], filter, &run));
        vec_push(ret, run);
    }
    return NULL;
}

void run_list_free(run_list *runs) {
    vec_each (run, runs)
        run_destroy(*run);
    vec_free(runs);
}
