#include "resolve/runtimes/python_build.h"

#include "object/variables.h"

bool python_build_is_in(struct object *object) {
    return variables_find(object, "PyCode_Type") && variables_find(object, "PyFunction_Type");
}

static uint32_t version_of(struct object *object) {
    uint64_t addr = variables_find(object, "Py_Version");
    uint32_t version = 0;
    if (!addr)
        return python_early_version(variables_find(object, PYTHON_SIGN_OF_3_9),
                                    variables_find(object, PYTHON_SIGN_OF_3_10));
    return object_read(object, addr, &version, sizeof version) ? version : 0;
}

struct python_build python_build_read(struct object *object) {
    struct python_build build = {
        .version = version_of(object),
        .target = {variables_find(object, "_PyRuntime"), variables_find(object, "PyCode_Type")}};
    uint64_t published[PYTHON_PUBLISHED_WORDS];
    if (!object_read(object, build.target.runtime, published, sizeof published))
        memset(published, 0, sizeof published);
    build.is_known = gelf_getclass(object_elf(object)) == ELFCLASS64 && build.target.runtime &&
                     python_layout_find(build.version, published, &build.target.layout);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object_elf(object), i, &segment); i++)
        if (segment.p_type == PT_LOAD &&
            build.target.code_type - segment.p_vaddr < segment.p_filesz) {
            build.data_addr = segment.p_vaddr;
            build.data_size = segment.p_filesz;
        }
    return build;
}
