#include "capture/agent/agent_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"

static struct error *check_loadable(const struct agent_file *file) {
    if (prctl(PR_GET_DUMPABLE) != 1)
        return error_new("a sonde that is setuid or has file capabilities cannot share its files");
    void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file->fd, 0);
    if (code == MAP_FAILED)
        return error_errno("this machine runs no code from a file in memory");
    munmap(code, 1);
    return access(file->path, R_OK | W_OK) ? error_errno("cannot reach %s", file->path) : NULL;
}

struct error *agent_file_init(struct agent_file *file, const struct agent_library *library) {
    const size_t size = AGENT_CHANNEL_OFFSET + sizeof *file->channel;
    AUTO_FREE char *name = xasprintf(AGENT_FILE_PREFIX "%s.so", library->name);
    *file = (struct agent_file){.fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    if (library->end - library->start > AGENT_CHANNEL_OFFSET)
        return error_new("this build of it is larger than %d bytes", AGENT_CHANNEL_OFFSET);
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size)
        return error_new("its memory is a file of %zu MB; raise 'ulimit -f'", size / 1000000 + 1);
    if (file->fd < 0 || ftruncate(file->fd, (off_t)size) ||
        !file_write_all(file->fd, library->start, (size_t)(library->end - library->start)) ||
        fcntl(file->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return error_errno("cannot make its file");
    void *channel = mmap(NULL, sizeof *file->channel, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd,
                         AGENT_CHANNEL_OFFSET);
    if (channel == MAP_FAILED)
        return error_errno("cannot map its file");
    file->channel = channel;
    file->channel->identity = clock_ns(CLOCK_REALTIME);
    file->path = xasprintf("/proc/%d/fd/%d", getpid(), file->fd);
    return check_loadable(file);
}

void agent_file_deinit(struct agent_file *file) {
    if (file->channel) {
        agent_file_close_channel(file);
        munmap(file->channel, sizeof *file->channel);
    }
    alloc_close(&file->fd);
    free(file->path);
}

void agent_file_close_channel(const struct agent_file *file) {
    __atomic_store_n(&file->channel->is_closed, true, __ATOMIC_RELAXED);
}

void agent_file_return_ticket(const struct agent_file *file, uint32_t ticket) {
    agent_list_push(&file->channel->ticket_pool.spare, file->channel->ticket_links, ticket);
}
