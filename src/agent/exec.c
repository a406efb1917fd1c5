/* Keeps the agent out of a new program that could not load it, since the loader would complain on
 * the program's stderr. That is so once the recorder is gone or out of reach, and for a program of
 * another word size. */
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/interpose.h"

#define VARIABLE "LD_PRELOAD="

/* AddressSanitizer ends a program in which it is not the first library, unless it is told this. */
EXPORTED const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

static bool is_32_bit(const char *program) {
    KEEP_ERRNO;
    char start[EI_NIDENT] = "";
    long fd = strchr(program, '/')
                  ? syscall(SYS_openat, AT_FDCWD, program, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                  : -1;
    if (fd < 0)
        return false;
    syscall(SYS_pread64, fd, start, sizeof start, 0L);
    syscall(SYS_close, fd);
    return !memcmp(start, ELFMAG, SELFMAG) && start[EI_CLASS] == ELFCLASS32;
}

/* The entry of LD_PRELOAD, if `program` must not have the agent; else NULL. */
static char *const *unwanted_entry(char *const *environment, const char *program) {
    for (char *const *entry = environment; entry && *entry; entry++)
        if (!strncmp(*entry, VARIABLE, strlen(VARIABLE)))
            return channel_path() && (!channel_is_reachable() || is_32_bit(program)) ? entry : NULL;
    return NULL;
}

/* The loader takes spaces for separators. */
static void blank_own_path(char *entry) {
    size_t length = strlen(channel_path());
    for (char *at = entry; (at = strstr(at, channel_path())); at += length)
        if (strchr(": ", at[length]))
            memset(at, ' ', length);
}

/* Defines `fitted`. It is a copy on the stack, as the caller may be the child of a vfork. */
#define FIT_ENVIRONMENT(environment, program)                                                      \
    char *const *unwanted = unwanted_entry(environment, program);                                  \
    size_t count = 0;                                                                              \
    while (unwanted && (environment)[count])                                                       \
        count++;                                                                                   \
    char *entries[count + 1], text[unwanted ? strlen(*unwanted) + 1 : 1];                          \
    if (unwanted) {                                                                                \
        memcpy(entries, environment, sizeof entries);                                              \
        blank_own_path(entries[unwanted - (environment)] = memcpy(text, *unwanted, sizeof text));  \
    }                                                                                              \
    char *const *fitted = unwanted ? entries : (environment)

EXPORTED int execve(const char *path, char *const argv[], char *const environment[]) {
    FIT_ENVIRONMENT(environment, path);
    return NEXT(execve)(path, argv, fitted);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const environment[]) {
    FIT_ENVIRONMENT(environment, file);
    return NEXT(execvpe)(file, argv, fitted);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const environment[]) {
    FIT_ENVIRONMENT(environment, "");
    return NEXT(fexecve)(fd, argv, fitted);
}

EXPORTED int execv(const char *path, char *const argv[]) {
    return execve(path, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[]) {
    return execvpe(file, argv, environ);
}

static int exec_list(__typeof__(execve) exec, const char *path, const char *first, va_list rest,
                     bool has_environment) {
    va_list counting;
    size_t count = 1;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, char *))
        count++;
    va_end(counting);
    char *argv[count];
    for (size_t i = 0; i < count; i++)
        argv[i] = i ? va_arg(rest, char *) : (char *)first;
    return exec(path, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment)                                              \
    EXPORTED int name(const char *path, const char *first, ...) {                                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(exec, path, first, rest, has_environment);                          \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)

#define DEFINE_SPAWN(name)                                                                         \
    EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,     \
                      const posix_spawnattr_t *attributes, char *const argv[],                     \
                      char *const environment[]) {                                                 \
        FIT_ENVIRONMENT(environment, path);                                                        \
        return NEXT(name)(pid, path, actions, attributes, argv, fitted);                           \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* These take no environment, so the process's own is changed. */
static void prepare_for_shell(void) {
    char *const *unwanted = unwanted_entry(environ, "");
    if (unwanted)
        blank_own_path(*unwanted);
}

EXPORTED int system(const char *command) {
    prepare_for_shell();
    return NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *mode) {
    prepare_for_shell();
    return NEXT(popen)(command, mode);
}
