#include "recorder/machine.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/events/cpus.h"

enum {
    FIRST_PROCESSOR_BYTES = 4096,
};

static uint32_t vector_bits(const char *cpuinfo) {
    int scalable = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
    if (scalable > 0)
        return 8 * (scalable & PR_SVE_VL_LEN_MASK);
    AUTO_FREE char *flags = file_field(cpuinfo, "flags");
    AUTO_FREE char *words = xasprintf(" %s ", flags ? flags : "");
    return text_is_among("avx512f", words) ? 512 : text_is_among("avx2", words) ? 256 : 128;
}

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
    AUTO_FREE char *vendor = file_field(text, "vendor_id"), *number = file_field(text, "model");
    AUTO_FREE char *family = file_field(text, "cpu family");
    AUTO_FREE char *id = maker && part ? xasprintf("%s-%s", maker, part)
                         : vendor && family && number
                             ? xasprintf("%s-%s-%s", vendor, family, number)
                             : NULL;
    origin->cpu_id = dict_add_string(dict, id);
    origin->vector_bits = vector_bits(text);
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
