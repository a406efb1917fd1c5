/* Where in the code a sample fell: images, symbols, source locations, frames and stacks.
 * What is under `key` identifies an entry and never changes. Enum values are stored in recordings.
 */
#pragma once
#include <stdbool.h>

#include "base/arch.h"
#include "base/vec.h"
#include "model/ids.h"

enum image_kind {
    IMAGE_UNKNOWN,
    IMAGE_PROGRAM,
    IMAGE_LIBRARY,
    IMAGE_KERNEL,
    IMAGE_MODULE,
    IMAGE_VDSO,
    IMAGE_JIT, /* code in anonymous memory */
};

/* A file of code that some process mapped, sampled or not. */
struct image {
    struct {
        string_id name;     /* as shown: a base name, [kernel], [module], [vdso] */
        string_id identity; /* the build id if there is one, else the path */
    } key;
    string_id path;
    string_id build_id; /* lower-case hexadecimal; 0 if there is none */
    enum image_kind kind;
    uint64_t stamp; /* in place of a build id, see object_stamp; 0 if none, or if files differed */
};

enum symbol_kind {
    SYMBOL_UNKNOWN, /* stands for all of an image that no function covers */
    SYMBOL_NAMED,
    SYMBOL_RANGE,   /* a function known only from its unwind data: libz.so.1+0x5d80 */
    SYMBOL_INLINED, /* seen only in locations; it has no address */
};

/* A function: one row of a profile. */
struct symbol {
    struct symbol_key {
        uint64_t start; /* in the image's own addresses; 0 if not known */
        image_id image;
        string_id raw_name; /* as the linker spells it */
    } key;
    uint64_t size;
    string_id name; /* as shown. Not stored: demangled when an input is opened */
    enum symbol_kind kind;
};

enum {
    SOURCE_SIZE_LIMIT = 64 << 20 /* a larger source file is not read */
};

struct source_file {
    string_id key;       /* the path that the compiler saw */
    uint64_t size, hash; /* of its text (XXH3) when lines were added; 0 if it could not be read */
};

/* A source line. In inlined code, `outer` is the place of the call, and the chain ends at the
 * function that the frame's symbol names. */
struct location {
    struct location_key {
        symbol_id symbol;
        file_id file;
        uint32_t line;
        location_id outer;
    } key;
};

enum frame_flag {
    FRAME_RETURN = 1,  /* `addr` is a return address: the call is at addr - 1 */
    FRAME_GUESSED = 2, /* nothing proves that it called the frame below */
    FRAME_OFFSET = 4,  /* the file was missing, so `addr` is a file offset */
};

/* An address within a frame's own instruction: a return address may lie in the next function. */
static inline uint64_t frame_code_addr(uint64_t addr, uint32_t flags) {
    return flags & FRAME_RETURN ? addr - 1 : addr;
}

/* One address in one image. Its symbol and location may be improved later. */
struct frame {
    struct frame_key {
        uint64_t addr;          /* ELF address; for the kernel and modules, from their start */
        symbol_id first_symbol; /* gives the image, and keeps apart code that reuses an address */
        uint32_t flags;
    } key;
    symbol_id symbol;
    location_id location;
};

/* Stacks form a tree, so a sample needs one id. Parents precede children; 0 is the empty stack.
 * A sample's stack ends in the sampled frame. */
struct stack {
    struct {
        stack_id parent;
        frame_id frame;
    } key;
};

/* Every dictionary starts with these. A stack that does not reach its thread's start hangs from
 * STACK_TRUNCATED, whose one frame is named [truncated]. */
enum {
    SYMBOL_TRUNCATED = 1,
    FRAME_TRUNCATED = 1,
    STACK_TRUNCATED = 1,
};

struct code_line {
    uint32_t offset; /* from the function's start; holds until the next entry */
    location_id location;
};

/* One way through a jump table, in offsets from the function's start. */
struct code_case {
    uint32_t jump; /* of some byte of it */
    uint32_t target;
};

/* The machine code of a hot function, kept so that it can be shown after the binary is gone. */
struct code {
    symbol_id key;
    enum arch arch; /* if unknown, that of the recording */
    VEC(uint8_t) bytes;
    VEC(struct code_line) lines;
    VEC(struct code_case) cases;
    string_id producer; /* DWARF's: the compiler, and the flags that it noted */
};

/* For inputs that give only a path: a library has ".so" in its name, and so on. */
enum image_kind image_kind_from_path(const char *path);
/* A library's file name less its version, to be freed: libm.so for libm.so.6 and libm-2.28.so. */
char *library_short_name(const char *path);
