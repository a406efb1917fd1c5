/* Any bytes, taken as the memory of a virtual machine, give names or none in bounded time. The
 * bytes are at a fixed address of this very process, so that they can point to each other. */
#include <sys/mman.h>
#include <unistd.h>

#include "resolve/runtimes/hotspot_places.h"

#define BASE UINT64_C(0x10000000)

enum {
    MEMORY_BYTES = 1 << 16,
    FIELD_SPACING = 2,
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void make_layout(uint8_t flags, struct hotspot *vm) {
    *vm = (struct hotspot){getpid(), flags & 1 ? HOTSPOT_NEWEST : HOTSPOT_OLDEST};
    for (size_t i = 0; i < VM_FIELD_COUNT; i++) {
        vm->at[i] = (i + 1) * FIELD_SPACING;
        vm->sizes[i] = 1;
    }

    static const enum hotspot_field pointers[] = {
        VM_BLOB_NAME,          VM_BLOB_CODE,    VM_COMPILED_METHOD, VM_COMPILED_SCOPES,
        VM_COMPILED_IMMUTABLE, VM_BLOB_MUTABLE, VM_METHOD_BODY,     VM_BODY_POOL,
        VM_POOL_CLASS,         VM_CLASS_NAME};
    for (size_t i = 0; i < COUNT_OF(pointers); i++) {
        vm->at[pointers[i]] = 128 + 4 * i;
        vm->sizes[pointers[i]] = 4;
    }
    vm->sizes[VM_COMPILED_IMMUTABLE] *= flags & 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static uint8_t *memory;
    if (!memory) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        memory = mmap((void *)BASE, MEMORY_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    if (!size || size > MEMORY_BYTES)
        return 0;
    memset(memory, 0, MEMORY_BYTES);
    memcpy(memory, bytes, size);

    struct hotspot vm;
    make_layout(bytes[0], &vm);
    struct dict *dict = dict_create();
    struct hotspot_code code = {&vm};
    struct hotspot_methods methods = {&vm, dict};
    struct hotspot_places places = {&code, &methods, ARCH_X86_64, bytes[0] & 2};
    vec_push(&code.heaps, (struct code_heap){BASE, BASE + MEMORY_BYTES, BASE + 1, 9});
    AUTO(vec_free) u32_list frames = {0};
    for (uint64_t addr = BASE; addr < BASE + MIN(size, 2048); addr += 40) {
        struct java_method *method = hotspot_methods_find(&methods, addr, 1);
        if (method)
            hotspot_methods_frame(&methods, method, (uint32_t)addr % 256);
        struct blob *blob = hotspot_code_find(&code, addr, 1);
        if (blob)
            hotspot_places_find(&places, blob, addr, addr & 8, 1, &frames);
    }
    hotspot_code_deinit(&code);
    hotspot_methods_deinit(&methods);
    dict_destroy(dict);
    return 0;
}
