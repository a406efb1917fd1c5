#include "resolve/names/debuginfod.h"

#include <errno.h>

#include "base/clock.h"
#include "base/shared_library.h"
#include "base/text.h"

/* The library's interface since elfutils 0.179. A `client` is its debuginfod_client. */
static struct {
    void *(*begin)(void);
    void (*end)(void *client);
    int (*find[2])(void *client, const char *build_id, int length, char **ret_path);
    void (*set_progress)(void *client, int (*should_stop)(void *client, long done, long total));
    void (*set_data)(void *client, void *data);
    void *(*get_data)(void *client);
} library;

struct debuginfod {
    void *client;
    const struct console *console;
    double seconds_left;
    uint64_t started_ns; /* of the present download */
    const char *doing;
    size_t fetched, unknown, out_of_time;
};

struct error *debuginfod_check(void) {
    const struct library_function functions[] = {
        {"debuginfod_begin", &library.begin},
        {"debuginfod_end", &library.end},
        {"debuginfod_find_debuginfo", &library.find[FETCH_DEBUG_FILE]},
        {"debuginfod_find_executable", &library.find[FETCH_EXECUTABLE]},
        {"debuginfod_set_progressfn", &library.set_progress},
        {"debuginfod_set_user_data", &library.set_data},
        {"debuginfod_get_user_data", &library.get_data},
    };
    return shared_library_load("libdebuginfod.so.1", "libdebuginfod1", functions,
                               COUNT_OF(functions));
}

static double seconds_spent(const struct debuginfod *debuginfod) {
    return clock_seconds(clock_ns(CLOCK_MONOTONIC) - debuginfod->started_ns);
}

/* The library calls this at least once a second, also while a server is silent. */
static int should_stop(void *client, long done, long total) {
    const struct debuginfod *debuginfod = library.get_data(client);
    progress_tell(debuginfod->console->progress, debuginfod->doing, (uint64_t)MAX(done, 0),
                  (uint64_t)MAX(total, 0));
    return seconds_spent(debuginfod) >= debuginfod->seconds_left;
}

struct debuginfod *debuginfod_create(double seconds, const struct console *console) {
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (seconds <= 0 || !urls || !urls[strspn(urls, " ")])
        return NULL;
    struct error *error = debuginfod_check();
    void *client = error ? NULL : library.begin();
    if (!client) {
        console->warning("DEBUGINFOD_URLS is not used: %s",
                         error ? error->message : "libdebuginfod does not start");
        error_destroy(error);
        return NULL;
    }
    struct debuginfod *debuginfod =
        xmemdup(&(struct debuginfod){client, console, seconds}, sizeof *debuginfod);
    library.set_data(client, debuginfod);
    library.set_progress(client, should_stop);
    return debuginfod;
}

void debuginfod_destroy(struct debuginfod *debuginfod) {
    if (!debuginfod)
        return;
    if (debuginfod->fetched || debuginfod->unknown)
        debuginfod->console->note("debuginfod had %zu of %zu files", debuginfod->fetched,
                                  debuginfod->fetched + debuginfod->unknown);
    if (debuginfod->out_of_time)
        debuginfod->console->warning("the time for downloads ran out with %zu to go; run this "
                                     "again, or raise --fetch-timeout",
                                     debuginfod->out_of_time);
    library.end(debuginfod->client);
    free(debuginfod);
}

struct object *debuginfod_fetch(struct debuginfod *debuginfod, enum fetch_kind kind,
                                const char *path, const char *build_id) {
    /* It comes from a recording, and becomes part of an address and of a path in the cache. */
    if (build_id[strspn(build_id, "0123456789abcdef")])
        return NULL;
    if (debuginfod->seconds_left <= 0) {
        debuginfod->out_of_time++;
        return NULL;
    }
    const char *what = kind == FETCH_EXECUTABLE ? "a copy" : "the debug file";
    AUTO(buffer_deinit) struct buffer doing = {0};
    buffer_printf(&doing, "fetching %s of ", what);
    text_append_printable(&doing, text_base_name(path));
    debuginfod->doing = buffer_string(&doing);
    debuginfod->started_ns = clock_ns(CLOCK_MONOTONIC);
    AUTO_FREE char *cached = NULL;
    AUTO_CLOSE int fd = library.find[kind](debuginfod->client, build_id, 0, &cached);
    debuginfod->seconds_left -= seconds_spent(debuginfod);

    struct object *object = fd >= 0 ? object_try(cached, build_id) : NULL;
    if (object)
        debuginfod->fetched++;
    else if (fd >= 0)
        debuginfod->console->warning("debuginfod's %s is not of the build of %s", cached, path);
    else if (debuginfod->seconds_left <= 0)
        debuginfod->out_of_time++;
    else if (fd == -ENOENT)
        debuginfod->unknown++;
    else
        debuginfod->console->warning("cannot fetch %s of %s from DEBUGINFOD_URLS: %s", what, path,
                                     strerror(-fd));
    return object;
}
