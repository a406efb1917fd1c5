#include "resolve/runtimes/remote.h"

#include <errno.h>
#include <sys/uio.h>

bool remote_read(int32_t pid, uint64_t addr, void *ret, size_t size) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
    struct iovec from = {(void *)addr, size}, to = {ret, size};
    errno = EFAULT;
    return process_vm_readv(pid, &to, 1, &from, 1, 0) == (ssize_t)size;
}
