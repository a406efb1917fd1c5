#include "resolve/runtimes/hotspot.h"

#include "base/vec.h"
#include "object/variables.h"
#include "resolve/runtimes/remote.h"

enum {
    WORD = 8,
    PAGE_BYTES = 4096,
    ENTRY_LIMIT = 8192,
    NAME_BYTES = 48,
    FIRST_WITHOUT_ZERO_BYTES = 20, /* the release from which compressed streams hold none */
};

static const struct {
    const char *type, *name;
    bool is_always_there;
} fields[] = {
#define X(id, ...) {__VA_ARGS__},
    HOTSPOT_FIELDS(X)
#undef X
};

struct library {
    struct hotspot *vm;
    struct object *object;
    uint64_t bias;
};

static uint64_t read_word(const struct hotspot *vm, uint64_t addr) {
    uint64_t word;
    return remote_read(vm->pid, addr, &word, sizeof word) ? word : 0;
}

uint64_t hotspot_read(const struct hotspot *vm, uint64_t addr, enum hotspot_field field) {
    uint64_t value = 0;
    return remote_read(vm->pid, addr + vm->at[field], &value, vm->sizes[field]) ? value : 0;
}

uint64_t hotspot_witness(const struct hotspot *vm, struct witness *witness, uint64_t addr,
                         enum hotspot_field field) {
    uint64_t value = 0;
    witness_read(witness, vm->pid, addr + vm->at[field], &value, vm->sizes[field]);
    return value;
}

uint64_t hotspot_get(const struct hotspot *vm, struct cursor copy, enum hotspot_field field) {
    cursor_bytes(&copy, vm->at[field]);
    return cursor_uint(&copy, vm->sizes[field]);
}

void hotspot_read_text(const struct hotspot *vm, uint64_t addr, char *ret, size_t size) {
    memset(ret, 0, size);
    size_t near = MIN(size - 1, PAGE_BYTES - addr % PAGE_BYTES);
    if (addr && remote_read(vm->pid, addr, ret, near) && strlen(ret) == near)
        remote_read(vm->pid, addr + near, ret + near, size - 1 - near);
}

uint32_t hotspot_number(const struct hotspot *vm, struct cursor *stream) {
    uint32_t sum = 0, excluded = vm->version >= FIRST_WITHOUT_ZERO_BYTES;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = cursor_u8(stream);
        sum += (byte - excluded) << 6 * i;
        if (byte < 192)
            break;
    }
    return sum;
}

bool hotspot_has_flag(const struct hotspot *vm, const char *name) {
    uint64_t flag = hotspot_read(vm, 0, VM_FLAGS), count = hotspot_read(vm, 0, VM_FLAG_COUNT);
    for (uint64_t i = 0; i < MIN(count, ENTRY_LIMIT); i++, flag += vm->at[VM_FLAG_SIZE]) {
        char text[NAME_BYTES];
        hotspot_read_text(vm, hotspot_read(vm, flag, VM_FLAG_NAME), text, sizeof text);
        if (!strcmp(text, name))
            return (uint8_t)read_word(vm, hotspot_read(vm, flag, VM_FLAG_VALUE));
    }
    return false;
}

bool hotspot_is_in(struct object *object) {
    const char *soname = object_soname(object);
    return soname && !strcmp(soname, "libjvm.so");
}

static uint64_t variable(const struct library *library, const char *name) {
    uint64_t addr = variables_find(library->object, name);
    return addr ? read_word(library->vm, addr + library->bias) : 0;
}

static uint8_t size_of_type(const char *type) {
    return !strcmp(type, "bool")                             ? 1
           : !strcmp(type, "u2") || !strcmp(type, "int16_t") ? 2
           : !strcmp(type, "int") || !strcmp(type, "u4")     ? 4
                                                             : WORD;
}

/* VM_FIELD_COUNT if it is of no use here. */
static size_t find_field(const char *type, const char *name) {
    if (!strcmp(type, "CompiledMethod")) /* merged into its subclass in 23 */
        type = "nmethod";
    if (!strcmp(name, "_flags._flags"))
        name = "_flags";
    size_t i = 0;
    while (i < VM_FIELD_COUNT &&
           (strcmp(fields[i].type, type) != 0 || strcmp(fields[i].name, name) != 0))
        i++;
    return i;
}

/* Reads the text that the pointer at `addr` leads to. False if there is none. */
static bool read_name(const struct hotspot *vm, uint64_t addr, char ret[NAME_BYTES]) {
    hotspot_read_text(vm, read_word(vm, addr), ret, NAME_BYTES);
    return *ret;
}

static void read_fields(const struct library *library) {
    struct hotspot *vm = library->vm;
    uint64_t entry = variable(library, "gHotSpotVMStructs"),
             stride = variable(library, "gHotSpotVMStructEntryArrayStride"),
             owner_at = variable(library, "gHotSpotVMStructEntryTypeNameOffset"),
             name_at = variable(library, "gHotSpotVMStructEntryFieldNameOffset"),
             type_at = variable(library, "gHotSpotVMStructEntryTypeStringOffset"),
             offset_at = variable(library, "gHotSpotVMStructEntryOffsetOffset"),
             address_at = variable(library, "gHotSpotVMStructEntryAddressOffset");
    char owner[NAME_BYTES], name[NAME_BYTES];
    for (int i = 0; i < ENTRY_LIMIT && read_name(vm, entry + owner_at, owner);
         i++, entry += stride) {
        size_t field = read_name(vm, entry + name_at, name) ? find_field(owner, name) : SIZE_MAX;
        if (field >= VM_FIELD_COUNT)
            continue;
        vm->at[field] = read_word(vm, entry + offset_at) | read_word(vm, entry + address_at);
        read_name(vm, entry + type_at, name);
        vm->sizes[field] = size_of_type(name);
    }
}

static void read_types(const struct library *library) {
    struct hotspot *vm = library->vm;
    uint64_t entry = variable(library, "gHotSpotVMTypes"),
             stride = variable(library, "gHotSpotVMTypeEntryArrayStride"),
             name_at = variable(library, "gHotSpotVMTypeEntryTypeNameOffset"),
             size_at = variable(library, "gHotSpotVMTypeEntrySizeOffset");
    char name[NAME_BYTES];
    for (int i = 0; i < ENTRY_LIMIT && read_name(vm, entry + name_at, name); i++, entry += stride) {
        size_t field = strcmp(name, "CompiledMethod") ? find_field(name, "") : SIZE_MAX;
        if (field >= VM_FIELD_COUNT)
            continue;
        vm->at[field] = read_word(vm, entry + size_at);
        vm->sizes[field] = vm->at[field] && vm->at[field] < PAGE_BYTES ? WORD : 0;
    }
}

enum hotspot_state hotspot_init(struct hotspot *vm, int32_t pid, struct object *object,
                                uint64_t bias) {
    *vm = (struct hotspot){pid};
    uint64_t table = variables_find(object, "gHotSpotVMStructs"), word;
    if (!table)
        return HOTSPOT_UNKNOWN;
    struct library library = {vm, object, bias};
    read_fields(&library);
    read_types(&library);
    vm->version = (uint32_t)hotspot_read(vm, 0, VM_VERSION);
    if (!remote_read(pid, table + bias, &word, sizeof word))
        return HOTSPOT_UNREADABLE;
    for (size_t i = 0; i < VM_FIELD_COUNT; i++)
        if (fields[i].is_always_there && !vm->sizes[i])
            return HOTSPOT_UNKNOWN;
    return vm->version >= HOTSPOT_OLDEST && vm->version <= HOTSPOT_NEWEST ? HOTSPOT_KNOWN
                                                                          : HOTSPOT_UNKNOWN;
}
