/* The kernel that this machine runs now: its modules, build ids and symbols. Not thread-safe. */
#pragma once
#include "object/function.h"

struct running_kernel;

struct loaded_module {
    char name[64]; /* in brackets, as it is shown */
    uint64_t start, size;
};

typedef VEC(struct loaded_module) module_list;

struct running_kernel *running_kernel_create(void);
/* Accepts NULL. */
void running_kernel_destroy(struct running_kernel *kernel);

/* Of a module, named in brackets, or of the kernel for NULL. To be freed; NULL if there is none. */
char *running_kernel_build_id(const char *module);
/* Appends the loaded modules whose addresses this user may see. */
void running_kernel_modules(module_list *ret);

/* The addresses of _text and _stext; false if they are hidden from this user. */
bool running_kernel_start(struct running_kernel *kernel, uint64_t *text, uint64_t *stext);
/* Whether this is _etext or _edata, where the versions of perf take the kernel to end. */
bool running_kernel_ends_at(uint64_t addr);
/* The function at an address. Its name is valid until the next call. */
bool running_kernel_find(struct running_kernel *kernel, uint64_t addr, struct function *ret);
/* The same for code that the kernel made at run time, such as a BPF program. */
bool running_kernel_find_generated(struct running_kernel *kernel, uint64_t addr,
                                   struct function *ret);
/* Call it when a module has been loaded. */
void running_kernel_forget(struct running_kernel *kernel);
