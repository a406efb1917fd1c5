#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/message.h"
#include "resolve/names/symbolize.h"
#include "store/output_file.h"
#include "store/writer.h"

enum {
    PROBLEMS_SHOWN = 8,
    FETCH_SECONDS = 300,
};

struct arguments {
    text_list binaries;
    const char *symfs;
    struct optional_real fetch_timeout;
};

static const struct option_spec specs[] = {
    {"binaries", 'b', OPTION_LIST, offsetof(struct arguments, binaries), "PATH",
     "a binary or debug file, or a folder to search for them; may be repeated"},
    {"symfs", 0, OPTION_TEXT, offsetof(struct arguments, symfs), "DIR",
     "a folder that stands for the recorded machine's root"},
    {"fetch-timeout", 0, OPTION_REAL, offsetof(struct arguments, fetch_timeout), "SECONDS",
     "the time for all downloads from DEBUGINFOD_URLS together (default: 300); 0 fetches nothing"},
    {NULL},
};

static struct error *count_samples(struct source *source, u64_list *ret) {
    TRY(source->start(source, &(struct query){KIND(RECORD_SAMPLE), 0, UINT64_MAX, .fold = true}));
    for (const struct batch *batch;;) {
        TRY(source->next(source, &batch));
        if (!batch)
            return NULL;
        dict_count_stacks(source->dict, batch, ret);
    }
}

static struct error *symbolize_file(struct symbolizer *symbolizer, const char *path,
                                    struct symbolize_totals *totals) {
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_errno("cannot add to %s", path);
    struct source *source;
    struct store_writer *writer;
    TRY(store_writer_reopen(fd, path, &source, &writer));
    AUTO(vec_free) u64_list samples = {0};
    struct error *error = count_samples(source, &samples);
    if (!error) {
        struct enrich_options options = {&samples, .thorough = true, .progress = message_progress};
        symbolize(symbolizer, source->dict, &options, totals);
        error = error_wrap(store_writer_flush(writer), "%s", path);
    }
    store_writer_destroy(writer);
    source->destroy(source);
    return error;
}

static int is_recording_name(const struct dirent *entry) {
    return text_ends_with(entry->d_name, RECORDING_SUFFIX);
}

static struct error *list_files(const char *path, owned_text_list *ret) {
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_recording_name, versionsort);
    if (count < 0 && errno == ENOTDIR)
        vec_push(ret, xstrdup(path));
    else if (count < 0)
        return error_errno("cannot open %s", path);
    for (int i = 0; i < count; i++) {
        vec_push(ret, xasprintf("%s/%s", path, entries[i]->d_name));
        free(entries[i]);
    }
    return count ? NULL : error_new("%s holds no " RECORDING_SUFFIX " files", path);
}

static void tell_outcome(const struct symbolizer *symbolizer, struct symbolize_totals totals) {
    message_progress_end();
    const owned_text_list *problems = symbolizer_problems(symbolizer);
    for (size_t i = 0; i < MIN(problems->count, PROBLEMS_SHOWN); i++)
        message_warning("%s; give a copy with --binaries", problems->at[i]);
    if (problems->count > PROBLEMS_SHOWN)
        message_warning("%zu more files were not found", problems->count - PROBLEMS_SHOWN);
    message_note("added names for %" PRIu64 " addresses, lines for %" PRIu64
                 ", and the code of %" PRIu64 " functions",
                 totals.named, totals.located, totals.kept);
}

static struct error *symbolize_files(struct symbolizer *symbolizer, const text_list *binaries,
                                     const owned_text_list *files) {
    vec_each (path, binaries)
        TRY(symbolizer_offer(symbolizer, *path));
    struct symbolize_totals totals = {0};
    /* One damaged rank should not cost the others their lines. */
    struct error *error = NULL;
    size_t failed = 0;
    vec_each (file, files) {
        struct error *failure = symbolize_file(symbolizer, *file, &totals);
        failed += failure != NULL;
        error = error_first(error, failure);
    }
    if (failed < files->count)
        tell_outcome(symbolizer, totals);
    return failed > 1 ? error_wrap(error, "%zu files failed, the first", failed) : error;
}

static struct error *run(struct invocation *invocation) {
    const struct arguments *arguments = invocation->arguments;
    AUTO(text_list_free) owned_text_list files = {0};
    if (!invocation->operands.count)
        TRY(list_files(LATEST_RUN, &files));
    vec_each (operand, &invocation->operands)
        TRY(list_files(*operand, &files));
    struct symbolizer *symbolizer = symbolizer_create(arguments->symfs);
    double seconds =
        arguments->fetch_timeout.given ? arguments->fetch_timeout.value : FETCH_SECONDS;
    struct debuginfod *debuginfod = debuginfod_create(seconds, &message_console);
    symbolizer_fetch_from(symbolizer, debuginfod);
    struct error *error = symbolize_files(symbolizer, &arguments->binaries, &files);
    debuginfod_destroy(debuginfod);
    symbolizer_destroy(symbolizer);
    return error;
}

const struct command cmd_symbolize = {
    .name = "symbolize",
    .family = FAMILY_READ,
    .summary = "add names, source lines and hot code to a recording",
    .operands = "[RECORDING...]",
    .description =
        "Appends to a recording, or to each file of a folder of ranks, what the binaries and debug "
        "files on this machine know: names for stripped or missing code, source lines, inlined "
        "calls and the code of hot functions. Samples are never changed.\n\n"
        "A file is used only if its build id is the recorded one. It is looked for at its recorded "
        "path, under --symfs, in ~/.debug, in the debug folders (SONDE_DEBUG_PATH, or "
        "/usr/lib/debug) and among --binaries. What is still missing is fetched from the "
        "debuginfod "
        "servers in DEBUGINFOD_URLS, if that is set.",
    .examples = "sonde symbolize\n"
                "sonde symbolize server.sonde --binaries build/unstripped\n"
                "sonde symbolize ranks/ --symfs /mnt/node-image",
    .options = (const struct option_group[]){{"Options", specs}, {NULL}},
    .arguments_size = sizeof(struct arguments),
    .run = run,
};
