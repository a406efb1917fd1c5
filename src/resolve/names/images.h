/* The code that a run's processes map, and the true names of addresses in it. A file is opened
 * once, as soon as its mapping is seen, and is used only if it is the very file that was mapped:
 * a mismatch gives no names and one warning. Not thread-safe. */
#pragma once
#include "model/dict.h"
#include "perfabi/record.h"

struct images;
/* One file, vDSO or program's anonymous code. Lives as long as the `images`. */
struct mapped_image;
struct functions;
struct object;

struct images_config {
    struct dict *dict;
    enum arch arch;
    bool live;         /* the mappings are those of this machine, now */
    const char *symfs; /* a folder that stands for the recorded machine's root; may be NULL */
    uint64_t recorded_realtime_ns; /* unless live or 0: a time when the recording had ended */
};

struct images *images_create(const struct images_config *config);
/* Accepts NULL. */
void images_destroy(struct images *images);
/* See kernel_note_local_clock. */
void images_note_local_clock(struct images *images);

/* For perf.data: the build id that its header gives for a path ("[kernel.kallsyms]" too). */
void images_expect_build_id(struct images *images, const char *path, const uint8_t *build_id,
                            size_t size);

/* The image behind an executable mapping of process `pid`; never NULL. A second call for the same
 * file is cheap. `program` is the process's name, for the [jit] row of anonymous code. */
struct mapped_image *images_open(struct images *images, int32_t pid, const struct perf_mmap *mmap,
                                 const char *program);

/* Takes over an image that process `pid` maps, with its open file or JIT map, which may be gone
 * from the disk by now. Afterwards `from` is good only for more of this, and to be destroyed. */
struct mapped_image *images_adopt(struct images *images, struct images *from, int32_t pid,
                                  struct mapped_image *image);

/* A live process begins or ceases to map the image. See holdings.h for what follows from it. */
void mapped_image_add_user(struct mapped_image *image);
void mapped_image_remove_user(struct mapped_image *image);

/* Both are NULL when the file is missing or is another build, and for anonymous code. */
struct object *mapped_image_object(const struct mapped_image *image);
struct functions *mapped_image_functions(struct mapped_image *image);
image_id mapped_image_id(const struct mapped_image *image);
/* Whether it is code made at run time. */
bool mapped_image_is_anonymous(const struct mapped_image *image);
/* What to subtract from an address within `mmap` to get the image's own: the ELF address, or the
 * file offset when there is no object. 0 for anonymous code. */
uint64_t mapped_image_bias(const struct mapped_image *image, const struct perf_mmap *mmap);

/* The time of the sample whose frames follow, on CLOCK_MONOTONIC; 0 if it is not known. */
void images_set_time(struct images *images, uint64_t time_ns);
/* The named frame at `addr`, the image's own address, which process `pid` has at addr + bias.
 * `flags` are frame flags; FRAME_OFFSET is added here. Callers keep the results for files. Those
 * for anonymous code depend on the process, and are looked up anew each time. */
frame_id images_frame(struct images *images, struct mapped_image *image, int32_t pid, uint64_t bias,
                      uint64_t addr, uint32_t flags);

/* Kernel addresses. A live kernel is read from /proc on first use; perf.data says where the kernel
 * and its modules lay. Code that the kernel made at run time (BPF) comes by name. */
void images_add_kernel_mapping(struct images *images, const struct perf_mmap *mmap);
void images_add_kernel_symbol(struct images *images, uint64_t start, uint32_t size,
                              const char *name);
frame_id images_kernel_frame(struct images *images, uint64_t runtime_addr, uint32_t flags);

/* Gives frames the names that have become known since they were made, from JIT maps that grew.
 * Lets go of files that have been deleted. The recorder calls it before each flush. */
void images_refresh(struct images *images);

struct dict *images_dict(const struct images *images);
/* The file that the frames of an image come from, or NULL. */
struct object *images_object(struct images *images, image_id image);
