#include "capture/target/inheritance.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/text.h"
#include "base/vec.h"

static const int changed_signals[] = {SIGCHLD, SIGPIPE, SIGXFSZ, SIGURG};
static struct {
    bool is_saved;
    sigset_t mask;
    struct sigaction actions[COUNT_OF(changed_signals)];
    struct rlimit descriptor_limit;
    VEC(int) descriptors;
} inheritance;

/* All of sonde's own are closed on exec. */
static void list_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    uint64_t fd;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (text_to_u64(entry->d_name, &fd) && !fcntl((int)fd, F_GETFD))
            vec_push(&inheritance.descriptors, (int)fd);
    closedir(folder);
}

void inheritance_save(void) {
    if (inheritance.is_saved)
        return;
    inheritance.is_saved = true;
    sigprocmask(SIG_BLOCK, NULL, &inheritance.mask);
    for (size_t i = 0; i < COUNT_OF(changed_signals); i++)
        sigaction(changed_signals[i], NULL, &inheritance.actions[i]);
    getrlimit(RLIMIT_NOFILE, &inheritance.descriptor_limit);
    list_descriptors();
}

void inheritance_restore(void) {
    for (size_t i = 0; i < COUNT_OF(changed_signals); i++)
        sigaction(changed_signals[i], &inheritance.actions[i], NULL);
    sigprocmask(SIG_SETMASK, &inheritance.mask, NULL);
    setrlimit(RLIMIT_NOFILE, &inheritance.descriptor_limit);
}

/* Reading or writing it fails, as on a closed descriptor. */
static int open_placeholder(void) {
    return open("/", O_PATH | O_CLOEXEC);
}

void inheritance_drop_descriptors(bool keeps_stdin, bool keeps_stdout) {
    const bool keeps[] = {keeps_stdin, keeps_stdout, true};
    AUTO_CLOSE int placeholder = open_placeholder();
    vec_each (fd, &inheritance.descriptors) {
        if (*fd > STDERR_FILENO)
            close(*fd);
        else if (!keeps[*fd])
            dup3(placeholder, *fd, O_CLOEXEC);
    }
    vec_free(&inheritance.descriptors);
}

void inheritance_reserve_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open_placeholder();
}
