#include "store/rank_file.h"

#include <fcntl.h>

struct error *rank_file_open(int folder, const char *name, int *ret) {
    *ret = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return *ret < 0 ? error_errno("cannot open it") : NULL;
}

struct error *rank_file_load(struct recording_loader *loader, int folder, const char *name,
                             enum dict_part part, struct recording *ret) {
    AUTO_CLOSE int fd = -1;
    TRY(rank_file_open(folder, name, &fd));
    return recording_load_part(loader, fd, part, ret);
}
