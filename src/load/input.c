#include "load/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "import/import.h"
#include "load/sample_sums.h"
#include "object/demangle.h"
#include "store/output_file.h"
#include "store/rank_folder.h"
#include "store/recording.h"
#include "store/spool.h"
#include "store/temp_file.h"

static struct error *import_into_source(struct stream *stream, const struct input_options *options,
                                        struct source **ret) {
    struct dict *dict = dict_create();
    struct spool *spool = NULL;
    struct sample_sums *sums = NULL;
    struct error *error = spool_create(dict, &spool);
    if (!error) {
        struct import import = {stream, dict, spool_sink(spool), options->symfs, options->detail};
        bool is_perf_data = import_is_perf_data(stream);
        if (is_perf_data && options->detail < DETAIL_STACKS && !options->keeps_times) {
            sums = sample_sums_create(dict, options->detail, import.sink);
            import.sink = sample_sums_sink(sums);
        }
        error = is_perf_data ? import_perf_data(&import) : import_script(&import);
    }
    if (!error)
        error = spool_into_source(spool, ret);
    spool_destroy(spool);
    if (error) {
        sample_sums_destroy(sums);
        dict_destroy(dict);
    } else if (sums) {
        *ret = sample_sums_into_source(sums, *ret);
    }
    return error;
}

static struct error *check_packing(struct stream *stream) {
    static const struct {
        const char *magic, *kind, *reader;
    } packings[] = {
        {"\x1f\x8b", "compressed", "zcat"},
        {"\x28\xb5\x2f\xfd", "compressed", "zstdcat"},
        {"\3757zXZ", "compressed", "xzcat"},
        {"BZh91AY", "compressed", "bzcat"},
        {"\xff\xfe", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
        {"\xfe\xff", "UTF-16", "iconv -f UTF-16 -t UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(packings); i++)
        if (stream_starts_with(stream, packings[i].magic))
            return error_new("is %s; read it with: %s FILE | sonde report -", packings[i].kind,
                             packings[i].reader);
    return NULL;
}

static struct error *open_stream(int fd, const char *name, const struct input_options *options,
                                 struct source **ret) {
    AUTO(stream_deinit) struct stream stream;
    stream_init(&stream, fd, options->progress);
    stream_want(&stream, FILE_MAGIC_SIZE);
    TRY(error_wrap(error_first(stream_error(&stream), check_packing(&stream)), "%s", name));
    if (!stream.left)
        return error_new("%s is empty", name);

    bool is_recording = chunk_has_file_magic(stream.at, stream.left);
    AUTO_CLOSE int copy = -1;
    if (!stream.is_file && (is_recording || import_needs_file(&stream))) {
        TRY(error_wrap(temp_file_from_stream(stream.at, stream.left, fd, &copy), "%s", name));
        lseek(copy, 0, SEEK_SET);
        stream_deinit(&stream);
        stream_init(&stream, copy, options->progress);
    }
    if (!is_recording)
        return error_wrap(import_into_source(&stream, options, ret), "%s", name);
    int own = fcntl(stream.fd, F_DUPFD_CLOEXEC, 0);
    return own < 0 ? error_errno("cannot open %s", name) : recording_open(own, name, ret);
}

/* perf makes a folder with --kcore and with --threads. Gives its main file, or -1. */
static int open_perf_folder(int folder) {
    bool is_perfs =
        !faccessat(folder, "kcore_dir", F_OK, 0) || !faccessat(folder, "data.0", F_OK, 0);
    return is_perfs ? openat(folder, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

static struct error *open_folder(const char *path, int folder, const struct input_options *options,
                                 struct source **ret) {
    AUTO_CLOSE int data = open_perf_folder(folder);
    return data >= 0 ? open_stream(data, path, options, ret)
                     : rank_folder_open(path, options->share, options->progress, ret);
}

struct error *input_list_ranks(const char *path, const struct input_options *options,
                               struct dict *troubles, owned_text_list *ret) {
    path = path ? path : LATEST_RUN;
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int data = open_perf_folder(folder);
    return folder < 0 || data >= 0
               ? NULL
               : rank_folder_list(path, options->share, options->progress, troubles, ret);
}

static struct error *open_source(const char *path, const struct input_options *options,
                                 struct source **ret) {
    if (!strcmp(path, "-"))
        return open_stream(STDIN_FILENO, "the standard input", options, ret);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return error_errno("cannot open %s", path);
    return S_ISDIR(status.st_mode) ? open_folder(path, fd, options, ret)
                                   : open_stream(fd, path, options, ret);
}

void input_demangle(struct dict *dict, symbol_id first) {
    for (symbol_id id = first; id < dict->symbols.count; id++) {
        struct symbol *symbol = &dict->symbols.at[id];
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
    input_demangle((*ret)->dict, 0);
    map_drop_index(&(*ret)->dict->branches); /* few commands add more stacks */
    return NULL;
}
