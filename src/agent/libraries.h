/* The agents' shared libraries, which the build embeds so that sonde stays one file to copy. The
 * sub-folder NAME becomes `agent_library_NAME`. */
#pragma once

struct agent_library {
    const char *name;
    const char *start, *end;
};

#define AGENT_EMBED(name, path)                                                                    \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" path "\"\n" #name                  \
            "_end: .popsection");                                                                  \
    __attribute__((visibility("hidden"))) extern const char name##_start[], name##_end[];          \
    const struct agent_library agent_library_##name = {#name, name##_start, name##_end}
