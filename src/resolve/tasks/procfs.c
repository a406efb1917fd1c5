#include "resolve/tasks/procfs.h"

#include "base/file.h"
#include "base/text.h"

enum {
    COMMAND_LIMIT = 4096,
    ENVIRONMENT_LIMIT = 1 << 20,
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
    *ret = (struct perf_mmap){.start = next_number(&line, 16), .executable = true};
    ret->size = next_number(&line, 16) - ret->start;
    if (strnlen(line, 4) < 4 || line[2] != 'x')
        return false;
    line += 4;
    ret->file_offset = next_number(&line, 16);
    ret->device_major = (uint32_t)next_number(&line, 16);
    ret->device_minor = (uint32_t)next_number(&line, 16);
    ret->inode = next_number(&line, 10);
    line += strspn(line, " ");
    ret->path = *line ? line : "//anon";
    return true;
}

bool procfs_each_mapping(int32_t pid, void (*visit)(void *context, const struct perf_mmap *mmap),
                         void *context) {
    AUTO_FREE char *maps = file_text("/proc/%d/maps", pid);
    bool any = false;
    for (char *rest = maps; rest;) {
        struct perf_mmap mmap;
        if (!parse_mapping(strsep(&rest, "\n"), &mmap))
            continue;
        visit(context, &mmap);
        any = true;
    }
    return any;
}
