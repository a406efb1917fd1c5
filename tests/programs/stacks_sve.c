/* `outer` keeps SVE vectors in its frame, so its size is known only at run time. */
#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>

__attribute__((noipa)) static void inner(svint32_t *vector) {
    for (int i = 0; i < 20000000; i++)
        __asm__ volatile("" : : "r"(vector) : "memory");
}

__attribute__((noipa)) static int outer(int value) {
    svint32_t vector = svdup_s32(value);
    inner(&vector);
    return svaddv_s32(svptrue_b32(), vector) != 0;
}

int main(void) {
    return !outer(1);
}
#endif
