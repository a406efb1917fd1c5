#include "resolve/runtimes/hotspot_code.h"

#include "base/text.h"
#include "resolve/runtimes/remote.h"

enum {
    WORD = 8,
    HEAP_LIMIT = 8,
    SHIFT_LIMIT = 16,
    FREE_SEGMENT = 0xff,
    HOP_LIMIT = 4096,
    BLOB_SIZE_LIMIT = 16 << 20,
    FRAME_WORDS_LIMIT = 1 << 20,
};

static void blob_destroy(struct blob *blob) {
    witness_deinit(&blob->witness);
    vec_free(&blob->copy);
    vec_free(&blob->points);
    vec_free(&blob->scopes);
    map_free(&blob->sites);
    vec_free(&blob->frames);
    free(blob);
}

void hotspot_code_deinit(struct hotspot_code *cache) {
    vec_each (blob, &cache->blobs)
        blob_destroy(*blob);
    vec_free(&cache->blobs);
    vec_free(&cache->heaps);
}

bool hotspot_code_start(struct hotspot_code *cache) {
    const struct hotspot *vm = cache->vm;
    if (cache->heaps.count || !hotspot_read(vm, 0, VM_CALL_STUB_RETURN))
        return cache->heaps.count;
    uint64_t list = hotspot_read(vm, 0, VM_HEAPS), heaps[HEAP_LIMIT];
    size_t count = hotspot_read(vm, list, VM_ARRAY_LENGTH);
    if (count > HEAP_LIMIT ||
        !remote_read(vm->pid, hotspot_read(vm, list, VM_ARRAY_DATA), heaps, count * WORD))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t memory = heaps[i] + vm->at[VM_HEAP_MEMORY], map = heaps[i] + vm->at[VM_HEAP_MAP];
        uint64_t shift = hotspot_read(vm, heaps[i], VM_HEAP_SHIFT);
        vec_push(&cache->heaps, (struct code_heap){hotspot_read(vm, memory, VM_SPACE_START),
                                                   hotspot_read(vm, memory, VM_SPACE_END),
                                                   hotspot_read(vm, map, VM_SPACE_START),
                                                   MIN(shift, SHIFT_LIMIT)});
    }
    return count;
}

static const struct code_heap *heap_of(const struct hotspot_code *cache, uint64_t addr) {
    vec_each (heap, &cache->heaps)
        if (addr >= heap->start && addr < heap->end)
            return heap;
    return NULL;
}

bool hotspot_code_holds(const struct hotspot_code *cache, uint64_t addr) {
    return heap_of(cache, addr);
}

/* A heap's map has a byte for each segment, which says how far back to look for its block's first.
 * 0 if the address is free. */
static uint64_t block_of(const struct hotspot_code *cache, uint64_t addr) {
    const struct code_heap *heap = heap_of(cache, addr);
    uint64_t segment = heap ? (addr - heap->start) >> heap->shift : 0;
    for (int hops = 0; heap && hops < HOP_LIMIT; hops++) {
        uint8_t back;
        if (!remote_read(cache->vm->pid, heap->map + segment, &back, 1) || back == FREE_SEGMENT ||
            back > segment)
            break;
        if (!back)
            return heap->start + (segment << heap->shift);
        segment -= back;
    }
    return 0;
}

static bool read_range(const struct hotspot *vm, uint64_t start, uint64_t end, blob_bytes *ret) {
    if (end - start > BLOB_SIZE_LIMIT)
        return false;
    vec_extend(ret, end - start);
    return start == end || remote_read(vm->pid, start, ret->at, ret->count);
}

/* Releases from 23 on keep less and less of a method's description within the blob. */
static bool read_description(const struct hotspot *vm, struct blob *blob) {
    struct cursor copy = cursor_over(blob->copy.at, blob->copy.count);
    uint64_t outside = hotspot_get(vm, copy, VM_COMPILED_IMMUTABLE);
    uint64_t points = hotspot_get(vm, copy, VM_COMPILED_PCS);
    uint64_t metadata = blob->start + hotspot_get(vm, copy, VM_COMPILED_METADATA);
    if (!vm->sizes[VM_COMPILED_IMMUTABLE]) {
        blob->metadata_addr = metadata;
        return read_range(vm, blob->start + points,
                          blob->start + hotspot_get(vm, copy, VM_COMPILED_PCS_END),
                          &blob->points) &&
               read_range(vm, hotspot_get(vm, copy, VM_COMPILED_SCOPES), blob->start + points,
                          &blob->scopes);
    }
    blob->metadata_addr = vm->sizes[VM_BLOB_MUTABLE]
                              ? hotspot_get(vm, copy, VM_BLOB_MUTABLE) +
                                    hotspot_get(vm, copy, VM_BLOB_RELOCATION_SIZE)
                              : metadata + hotspot_get(vm, copy, VM_BLOB_DATA_OFFSET);
    uint64_t scopes = outside + hotspot_get(vm, copy, VM_COMPILED_SCOPES_OFFSET);
    return read_range(vm, outside + points, scopes, &blob->points) &&
           read_range(vm, scopes, outside + hotspot_get(vm, copy, VM_COMPILED_IMMUTABLE_SIZE),
                      &blob->scopes);
}

static bool read_compiled(const struct hotspot *vm, struct blob *blob) {
    hotspot_witness(vm, &blob->witness, blob->start, VM_COMPILED_ID);
    if (!read_range(vm, blob->start, blob->end, &blob->copy))
        return false;
    struct cursor copy = cursor_over(blob->copy.at, blob->copy.count);
    blob->method = hotspot_get(vm, copy, VM_COMPILED_METHOD);
    blob->stubs = blob->start + hotspot_get(vm, copy, VM_COMPILED_STUBS);
    blob->original_pc_place = (uint32_t)hotspot_get(vm, copy, VM_COMPILED_ORIGINAL_PC);
    return blob->method && (blob->kind == BLOB_NATIVE_WRAPPER || read_description(vm, blob));
}

static bool read_blob(const struct hotspot *vm, uint64_t block, struct blob *blob) {
    uint64_t start = blob->start = block + vm->at[VM_BLOCK_SIZE];
    if (!hotspot_witness(vm, &blob->witness, block, VM_BLOCK_USED))
        return false;
    blob->end = start + hotspot_witness(vm, &blob->witness, start, VM_BLOB_SIZE);
    hotspot_read_text(vm, hotspot_witness(vm, &blob->witness, start, VM_BLOB_NAME), blob->name,
                      sizeof blob->name);
    blob->kind = !strcmp(blob->name, "nmethod")          ? BLOB_COMPILED
                 : !strcmp(blob->name, "native nmethod") ? BLOB_NATIVE_WRAPPER
                 : !strcmp(blob->name, "Interpreter")    ? BLOB_INTERPRETER
                                                         : BLOB_STUB;
    blob->role = MATCHES(blob->name, "*unwind_exception*", "*rethrow*") ? EXCEPTION_UNWINDS
                 : MATCHES(blob->name, "ExceptionBlob")                 ? EXCEPTION_DISPATCHES
                 : MATCHES(blob->name, "*handle_exception*")            ? EXCEPTION_HANDLES
                                                                        : EXCEPTION_NONE;
    blob->code = vm->sizes[VM_BLOB_CODE] ? hotspot_read(vm, start, VM_BLOB_CODE)
                                         : start + hotspot_read(vm, start, VM_BLOB_CODE_OFFSET);
    blob->frame_complete = blob->code + hotspot_read(vm, start, VM_BLOB_FRAME_COMPLETE);
    uint64_t words = hotspot_read(vm, start, VM_BLOB_FRAME_WORDS);
    blob->frame_bytes = words < FRAME_WORDS_LIMIT ? (uint32_t)words * WORD : 0;
    /* It may have been freed while it was read. */
    return *blob->name && (blob->kind < BLOB_COMPILED || read_compiled(vm, blob)) &&
           witness_holds(&blob->witness, vm->pid, UINT64_MAX);
}

/* The index of the first blob that ends after `addr`. */
static size_t first_ending_after(const struct hotspot_code *cache, uint64_t addr) {
    size_t low = 0, high = cache->blobs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cache->blobs.at[middle]->end <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void put_in_place(struct hotspot_code *cache, struct blob *blob, uint64_t time_ns) {
    size_t first = first_ending_after(cache, blob->start), last = first, count = cache->blobs.count;
    for (; last < count && cache->blobs.at[last]->start < blob->end; last++) {
        witness_succeed(&blob->witness, &cache->blobs.at[last]->witness, time_ns);
        blob_destroy(cache->blobs.at[last]);
    }
    vec_reserve(&cache->blobs, count + 1);
    memmove(cache->blobs.at + first + 1, cache->blobs.at + last, (count - last) * sizeof blob);
    cache->blobs.at[first] = blob;
    cache->blobs.count = count + 1 - (last - first);
}

struct blob *hotspot_code_find(struct hotspot_code *cache, uint64_t addr, uint64_t time_ns) {
    size_t index = first_ending_after(cache, addr);
    struct blob *blob = index < cache->blobs.count && cache->blobs.at[index]->start <= addr
                            ? cache->blobs.at[index]
                            : NULL;
    if (!blob || !witness_holds(&blob->witness, cache->vm->pid, time_ns)) {
        uint64_t block = block_of(cache, addr);
        struct blob *fresh = xcalloc(1, sizeof *fresh);
        if (block && read_blob(cache->vm, block, fresh) && addr >= fresh->start &&
            addr < fresh->end) {
            put_in_place(cache, blob = fresh, time_ns);
        } else {
            blob_destroy(fresh);
            if (blob)
                witness_outlive(&blob->witness);
        }
    }
    return blob && !witness_is_in_doubt(&blob->witness, time_ns) ? blob : NULL;
}

void hotspot_code_read(const struct hotspot_code *cache, const struct blob *blob, uint64_t addr,
                       uint8_t *ret, size_t size) {
    if (addr - blob->start < blob->copy.count)
        memcpy(ret, blob->copy.at + (addr - blob->start),
               MIN(size, blob->copy.count - (addr - blob->start)));
    else
        remote_read(cache->vm->pid, addr, ret, size);
}

/* The list starts and ends with a point that has no scope. */
static struct blob_point point_at(const struct hotspot *vm, const struct blob *blob, size_t index) {
    struct cursor point = cursor_over(blob->points.at, blob->points.count);
    cursor_bytes(&point, index * vm->at[VM_PC_SIZE]);
    return (struct blob_point){blob->code + (uint64_t)(int32_t)hotspot_get(vm, point, VM_PC_OFFSET),
                               (uint32_t)hotspot_get(vm, point, VM_PC_SCOPE)};
}

static size_t count_points_before(const struct hotspot *vm, const struct blob *blob,
                                  uint64_t addr) {
    size_t low = 0, high = blob->points.count / vm->at[VM_PC_SIZE];
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (point_at(vm, blob, middle).addr < addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct blob_point blob_next_point(const struct hotspot *vm, const struct blob *blob,
                                  uint64_t addr) {
    return point_at(vm, blob, count_points_before(vm, blob, addr));
}

struct blob_point blob_previous_point(const struct hotspot *vm, const struct blob *blob,
                                      uint64_t addr) {
    size_t count = count_points_before(vm, blob, addr);
    return count ? point_at(vm, blob, count - 1) : (struct blob_point){0};
}

bool blob_scope(const struct hotspot *vm, const struct blob *blob, uint32_t scope,
                struct blob_scope *ret) {
    struct cursor stream = cursor_over(blob->scopes.at, blob->scopes.count);
    cursor_bytes(&stream, scope);
    ret->outer = hotspot_number(vm, &stream);
    uint64_t slot = blob->metadata_addr + (uint64_t)(hotspot_number(vm, &stream) - 1) * WORD;
    ret->bytecode = hotspot_number(vm, &stream) - 1;
    ret->method = ret->outer ? 0 : blob->method;
    if (ret->outer)
        hotspot_code_read(&(struct hotspot_code){vm}, blob, slot, (uint8_t *)&ret->method, WORD);
    /* A scope is written after the one that it is inlined into. */
    return !stream.failed && ret->method && ret->outer < scope;
}
