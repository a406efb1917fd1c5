/* Where a HotSpot virtual machine keeps things. It describes its own structures for debuggers, in
 * the tables gHotSpotVMStructs and gHotSpotVMTypes. */
#pragma once
#include "base/cursor.h"
#include "object/object.h"
#include "resolve/runtimes/witness.h"

enum {
    HOTSPOT_OLDEST = 17,
    HOTSPOT_NEWEST = 25,
};

/* Each is a field's offset, a static field's address, or with no field's name a type's size. The
 * last word says whether every known release has it. */
#define HOTSPOT_FIELDS(X)                                                                          \
    X(VM_VERSION, "Abstract_VM_Version", "_vm_major_version", true)                                \
    X(VM_FLAGS, "JVMFlag", "flags", true)                                                          \
    X(VM_FLAG_COUNT, "JVMFlag", "numFlags", true)                                                  \
    X(VM_FLAG_SIZE, "JVMFlag", "", true)                                                           \
    X(VM_FLAG_NAME, "JVMFlag", "_name", true)                                                      \
    X(VM_FLAG_VALUE, "JVMFlag", "_addr", true)                                                     \
    X(VM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address", true)                      \
    X(VM_HEAPS, "CodeCache", "_heaps", true)                                                       \
    X(VM_ARRAY_LENGTH, "GrowableArrayBase", "_len", true)                                          \
    X(VM_ARRAY_DATA, "GrowableArray<int>", "_data", true)                                          \
    X(VM_HEAP_MEMORY, "CodeHeap", "_memory", true)                                                 \
    X(VM_HEAP_MAP, "CodeHeap", "_segmap", true)                                                    \
    X(VM_HEAP_SHIFT, "CodeHeap", "_log2_segment_size", true)                                       \
    X(VM_SPACE_START, "VirtualSpace", "_low_boundary", true)                                       \
    X(VM_SPACE_END, "VirtualSpace", "_high_boundary", true)                                        \
    X(VM_BLOCK_SIZE, "HeapBlock", "", true)                                                        \
    X(VM_BLOCK_USED, "HeapBlock::Header", "_used", true)                                           \
    X(VM_BLOB_NAME, "CodeBlob", "_name", true)                                                     \
    X(VM_BLOB_SIZE, "CodeBlob", "_size", true)                                                     \
    X(VM_BLOB_FRAME_WORDS, "CodeBlob", "_frame_size", true)                                        \
    X(VM_BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset", true)                          \
    X(VM_BLOB_DATA_OFFSET, "CodeBlob", "_data_offset", true)                                       \
    X(VM_BLOB_CODE, "CodeBlob", "_code_begin", false)                                              \
    X(VM_BLOB_CODE_OFFSET, "CodeBlob", "_code_offset", false)                                      \
    X(VM_BLOB_MUTABLE, "CodeBlob", "_mutable_data", false)                                         \
    X(VM_BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size", false)                              \
    X(VM_COMPILED_METHOD, "nmethod", "_method", true)                                              \
    X(VM_COMPILED_ID, "nmethod", "_compile_id", true)                                              \
    X(VM_COMPILED_STUBS, "nmethod", "_stub_offset", true)                                          \
    X(VM_COMPILED_ORIGINAL_PC, "nmethod", "_orig_pc_offset", true)                                 \
    X(VM_COMPILED_PCS, "nmethod", "_scopes_pcs_offset", true)                                      \
    X(VM_COMPILED_PCS_END, "nmethod", "_dependencies_offset", false)                               \
    X(VM_COMPILED_SCOPES, "nmethod", "_scopes_data_begin", false)                                  \
    X(VM_COMPILED_SCOPES_OFFSET, "nmethod", "_scopes_data_offset", false)                          \
    X(VM_COMPILED_METADATA, "nmethod", "_metadata_offset", false)                                  \
    X(VM_COMPILED_IMMUTABLE, "nmethod", "_immutable_data", false)                                  \
    X(VM_COMPILED_IMMUTABLE_SIZE, "nmethod", "_immutable_data_size", false)                        \
    X(VM_PC_SIZE, "PcDesc", "", true)                                                              \
    X(VM_PC_OFFSET, "PcDesc", "_pc_offset", true)                                                  \
    X(VM_PC_SCOPE, "PcDesc", "_scope_decode_offset", true)                                         \
    X(VM_METHOD_BODY, "Method", "_constMethod", true)                                              \
    X(VM_BODY_HEADER_SIZE, "ConstMethod", "", true)                                                \
    X(VM_BODY_POOL, "ConstMethod", "_constants", true)                                             \
    X(VM_BODY_WORDS, "ConstMethod", "_constMethod_size", true)                                     \
    X(VM_BODY_FLAGS, "ConstMethod", "_flags", true)                                                \
    X(VM_BODY_CODE_SIZE, "ConstMethod", "_code_size", true)                                        \
    X(VM_BODY_NAME, "ConstMethod", "_name_index", true)                                            \
    X(VM_POOL_HEADER_SIZE, "ConstantPool", "", true)                                               \
    X(VM_POOL_CLASS, "ConstantPool", "_pool_holder", true)                                         \
    X(VM_POOL_FILE, "ConstantPool", "_source_file_name_index", true)                               \
    X(VM_CLASS_NAME, "Klass", "_name", true)                                                       \
    X(VM_SYMBOL_LENGTH, "Symbol", "_length", true)                                                 \
    X(VM_SYMBOL_TEXT, "Symbol", "_body", true)

enum hotspot_field {
#define X(id, ...) id,
    HOTSPOT_FIELDS(X)
#undef X
    VM_FIELD_COUNT
};

struct hotspot {
    int32_t pid;
    uint32_t version;
    uint64_t at[VM_FIELD_COUNT];
    uint8_t sizes[VM_FIELD_COUNT]; /* in bytes; 0 for what this release lacks */
};

enum hotspot_state {
    HOTSPOT_UNREADABLE, /* errno says why */
    HOTSPOT_UNKNOWN,
    HOTSPOT_KNOWN,
};

bool hotspot_is_in(struct object *object);
/* `object` is libjvm.so, which the process has loaded at `bias`, and has started. */
enum hotspot_state hotspot_init(struct hotspot *vm, int32_t pid, struct object *object,
                                uint64_t bias);

/* A field of the structure at `addr` in the process, or with 0 a static one. 0 if unreadable. */
uint64_t hotspot_read(const struct hotspot *vm, uint64_t addr, enum hotspot_field field);
/* The same, and the witness keeps it. */
uint64_t hotspot_witness(const struct hotspot *vm, struct witness *witness, uint64_t addr,
                         enum hotspot_field field);
/* A field of a copy of a structure; 0 if it is too short. */
uint64_t hotspot_get(const struct hotspot *vm, struct cursor copy, enum hotspot_field field);
/* A terminated string, cut to fit; empty if unreadable. */
void hotspot_read_text(const struct hotspot *vm, uint64_t addr, char *ret, size_t size);
/* Whether a flag such as -XX:+DebugNonSafepoints is on. Searches all of them. */
bool hotspot_has_flag(const struct hotspot *vm, const char *name);
/* A number from a compressed stream, in the coding that HotSpot calls UNSIGNED5. */
uint32_t hotspot_number(const struct hotspot *vm, struct cursor *stream);
