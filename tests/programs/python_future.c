/* Exports what a CPython of a release after all known ones would, and works for a moment. */
#include <time.h>

const unsigned long Py_Version = 0x036300f0;
long PyCode_Type[64] = {1}, PyFunction_Type[64] = {1}, _PyRuntime[256] = {1};

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void) {
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(void) {
    _PyEval_EvalFrameDefault();
    return 0;
}
