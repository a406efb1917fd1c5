#include "resolve/tasks/procfs.h"

#include "base/file.h"
#include "base/text.h"

enum {
    COMMAND_LIMIT = 4096,
    ENVIRONMENT_LIMIT = 1 << 20,
    CODE_START_AFTER_NAME = 24, /* fields of the stat file */
};

/* Keeps what was read before any error. */
static void read_part(int32_t pid, const char *name, size_t limit, struct buffer *ret) {
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
    error_destroy(file_read(path, limit, ret));
    ret->count = MIN(ret->count, limit);
}

char *procfs_command(int32_t pid) {
    AUTO(buffer_deinit) struct buffer words = {0};
    read_part(pid, "cmdline", COMMAND_LIMIT, &words);
    vec_each (byte, &words)
        if (!*byte)
            *byte = ' ';
    return words.count ? xstrdup(text_trim(buffer_string(&words))) : NULL;
}

int32_t procfs_status_number(int32_t pid, const char *key) {
    AUTO_FREE char *status = file_text("/proc/%d/status", pid);
    AUTO_FREE char *value = file_field(status, key);
    return value ? (int32_t)strtol(value, NULL, 10) : -1;
}

uint64_t procfs_code_start(int32_t pid) {
    AUTO_FREE char *stat = file_text("/proc/%d/stat", pid);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int i = 0; field && i < CODE_START_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

void procfs_environment(int32_t pid, struct buffer *ret) {
    read_part(pid, "environ", ENVIRONMENT_LIMIT, ret);
}

/* Reads a number and steps over the character after it. */
static uint64_t next_number(char **text, int base) {
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_mapping(char *line, struct perf_mmap *ret) {
    *ret = (struct perf_mmap){.start = next_number(&line, 16)};
    ret->size = next_number(&line, 16) - ret->start;
    if (strnlen(line, 4) < 4)
        return false;
    ret->executable = line[2] == 'x';
    line += 4;
    ret->file_offset = next_number(&line, 16);
    ret->device_major = (uint32_t)next_number(&line, 16);
    ret->device_minor = (uint32_t)next_number(&line, 16);
    ret->inode = next_number(&line, 10);
    line += strspn(line, " ");
    ret->path = *line ? line : "//anon";
    return true;
}

static bool each_line(int32_t pid, bool only_code,
                      void (*visit)(void *context, const struct perf_mmap *mmap), void *context) {
    AUTO_FREE char *maps = file_text("/proc/%d/maps", pid);
    bool any = false;
    for (char *rest = maps; rest;) {
        struct perf_mmap mmap;
        if (!parse_mapping(strsep(&rest, "\n"), &mmap) || (only_code && !mmap.executable))
            continue;
        visit(context, &mmap);
        any = true;
    }
    return any;
}

bool procfs_each_mapping(int32_t pid, void (*visit)(void *context, const struct perf_mmap *mmap),
                         void *context) {
    return each_line(pid, true, visit, context);
}

void procfs_each_area(int32_t pid, void (*visit)(void *context, const struct perf_mmap *mmap),
                      void *context) {
    each_line(pid, false, visit, context);
}
