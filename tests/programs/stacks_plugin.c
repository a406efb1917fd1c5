/* A library for stacks.c. Its two builds differ in LEAF's name and in the size of their frames. */
__attribute__((noinline)) static void LEAF(void) {
    volatile char frame[FRAME_BYTES];
    for (int i = 0; i < 1000000; i++)
        frame[0] = (char)i;
    (void)frame[0];
}

void plugin(void) {
    volatile char frame[FRAME_BYTES];
    LEAF();
    frame[0] = 0;
    (void)frame[0];
}
