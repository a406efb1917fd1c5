/* What a blocked thread waits for, from its system call's arguments and the memory behind them. */
#pragma once
#include "capture/waits/blocked_thread.h"
#include "perfabi/sighting.h"

/* `ret` starts as zeroes. Its holder is what the program's memory says: the caller must check that
 * it is a thread. */
void wait_object_find(const struct blocked_thread *thread, struct sighting *ret);
