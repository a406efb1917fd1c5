#include "base/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"

enum {
    OUTPUT_LIMIT = 1 << 30,
};

/* Returns an errno. */
static int spawn(const char *const *argv, int input, int output, pid_t *ret) {
    AUTO(vec_free) text_list environment = {0};
    vec_push(&environment, "LC_ALL=C");
    for (char **variable = environ; *variable; variable++)
        if (!text_starts_with(*variable, "LC_ALL=") && !text_starts_with(*variable, "LD_PRELOAD="))
            vec_push(&environment, *variable);
    vec_push(&environment, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int code = posix_spawnp(ret, argv[0], &actions, &attributes, (char *const *)argv,
                            (char *const *)environment.at);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

struct error *tool_run(const char *const *argv, int input_fd, struct buffer *ret) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_errno("cannot make a pipe for %s", argv[0]);
    pid_t pid;
    int code = spawn(argv, input_fd, ends[1], &pid);
    close(ends[1]);
    if (code) {
        close(ends[0]);
        errno = code == EACCES ? ENOENT : code;
        return error_errno("cannot run %s", argv[0]);
    }
    struct error *error = file_read_fd(ends[0], OUTPUT_LIMIT, ret);
    close(ends[0]);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    return error;
}
