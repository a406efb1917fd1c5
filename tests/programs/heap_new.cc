// Every form of new and delete. Each function leaks one block of the size in its name, and frees
// the others.
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <new>

static void *volatile kept;
constexpr std::align_val_t wide{256};

#define FORM(name, allocate, ...)                                                                  \
    extern "C" __attribute__((noipa)) void name() {                                                \
        kept = allocate;                                                                           \
        __VA_ARGS__;                                                                               \
        kept = allocate;                                                                           \
    }

FORM(new_1000, operator new(1000), operator delete(kept))
FORM(new_1001, operator new(1001), operator delete(kept, 1001))
FORM(new_1002, operator new(1002, std::nothrow), operator delete(kept, std::nothrow))
FORM(new_1024, operator new(1024, wide), operator delete(kept, wide))
FORM(new_1280, operator new(1280, wide, std::nothrow), operator delete(kept, 1280, wide))
FORM(new_2000, operator new[](2000), operator delete[](kept))
FORM(new_2001, operator new[](2001, std::nothrow), operator delete[](kept, 2001))
FORM(new_2048, operator new[](2048, wide), operator delete[](kept, wide, std::nothrow))
FORM(new_2304, operator new[](2304, wide, std::nothrow), operator delete[](kept, wide))

extern "C" int use_every_form() {
    try {
        kept = operator new(PTRDIFF_MAX);
    } catch (const std::bad_alloc &) {
        puts("caught");
    }
    for (auto form :
         {new_1000, new_1001, new_1002, new_1024, new_1280, new_2000, new_2001, new_2048, new_2304})
        form();
    return 0;
}

int main() {
    return use_every_form();
}
