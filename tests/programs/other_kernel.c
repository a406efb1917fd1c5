/* Preloaded into a recorder, makes the kernel seem another. Build it with one of:
 *   -DOLD     Linux 4.18: what came later fails as it does there
 *   -DSILENT  precise software events open and never fire
 *   -DDEFER   user call chains are deferred, as a newer perf asks */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_CALL_AFTER_4_18 = 424,
    FLAGS_IN_4_18 = 29,
    DEFER_CALLCHAIN = 38,
    DEFER_OUTPUT = 39,
};

__attribute__((constructor)) static void spare_children(void) {
    unsetenv("LD_PRELOAD");
}

static long fail(int code) {
    errno = code;
    return -1;
}

/* False if the kernel refuses it. */
static int adapt(struct perf_event_attr *attr) {
    __u64 *flags = &attr->read_format + 1;
#if defined OLD
    return !(*flags >> FLAGS_IN_4_18) && attr->read_format < PERF_FORMAT_LOST &&
           attr->sample_type < PERF_SAMPLE_AUX &&
           !(attr->inherit && attr->sample_type & PERF_SAMPLE_READ);
#elif defined SILENT
    if (attr->precise_ip)
        attr->config = PERF_COUNT_SW_DUMMY;
#else
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        *flags |= 1ULL << DEFER_CALLCHAIN | 1ULL << DEFER_OUTPUT;
#endif
    return flags != NULL;
}

long syscall(long number, ...) {
    va_list list;
    va_start(list, number);
    void *words[6];
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, void *);
    va_end(list);
#ifdef OLD
    if (number >= FIRST_CALL_AFTER_4_18)
        return fail(ENOSYS);
#endif
    struct perf_event_attr attr;
    if (number == SYS_perf_event_open) {
        words[0] = memcpy(&attr, words[0], sizeof attr);
        if (!adapt(&attr))
            return fail(EINVAL);
    }
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

#ifdef OLD
/* A probe's definition takes no constant, no semaphore, and no second site under one name. */
ssize_t write(int fd, const void *bytes, size_t size) {
    static char last_name[128];
    const char *text = bytes;
    if (size > 8 && !memcmp(text + 1, ":sonde_", 7) && *text != '-') {
        size_t length = strcspn(text, " ") + 1;
        if (strchr(text, '\\') || strstr(text, "(0x") || !strncmp(last_name, text, length))
            return fail(EINVAL);
        memcpy(last_name, text, length);
    }
    ssize_t (*real)(int, const void *, size_t) = dlsym(RTLD_NEXT, "write");
    return real(fd, bytes, size);
}
#endif
