#include "recorder/machine.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "capture/events/cpus.h"

enum {
    FIRST_PROCESSOR_BYTES = 1024,
};

/* The first processor's lines are enough, and the whole file is slow to make on a large machine. */
static void describe_processor(struct dict *dict, struct origin *origin) {
    char text[FIRST_PROCESSOR_BYTES + 1] = "";
    AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, FIRST_PROCESSOR_BYTES) <= 0)
        return;
    AUTO_FREE char *model = file_field(text, "model name"), *mhz = file_field(text, "cpu MHz");
    AUTO_FREE char *maker = file_field(text, "CPU implementer"),
                   *part = file_field(text, "CPU part");
    if (!model && maker && part)
        model = xasprintf("Arm implementer %s part %s", maker, part);
    origin->cpu_model = dict_add_string(dict, model);
    long long khz = file_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", 0);
    origin->cpu_mhz = (uint32_t)(khz ? khz / 1000 : mhz ? strtol(mhz, NULL, 10) : 0);
}

struct origin machine_origin(struct dict *dict) {
    struct utsname system = {0};
    uname(&system);
    AUTO(vec_free) u32_list online = {0}, allowed = {0};
    cpus_online(&online);
    cpus_allowed(&allowed);
    AUTO_FREE char *boot_id = file_text("/proc/sys/kernel/random/boot_id");
    struct origin origin = {.arch = ARCH_HOST,
                            .rank = NO_RANK,
                            .cpus_online = (uint32_t)online.count,
                            .cpus_allowed = (uint32_t)allowed.count};
    origin.producer = dict_add_string(dict, "sonde " SONDE_VERSION);
    origin.host = dict_add_string(dict, system.nodename);
    origin.kernel = dict_add_string(dict, system.release);
    origin.boot_id = dict_add_string(dict, boot_id);
    describe_processor(dict, &origin);
    return origin;
}
