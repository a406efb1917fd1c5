/* Lets a signal end a wait that does not watch for signals, as in a write to a pipe that nobody
 * reads. sonde keeps signals blocked, so they interrupt nothing themselves. Instead a timer looks
 * for them, and then makes the main thread's waits fail with EINTR. */
#pragma once

/* Call it on the main thread. It lasts as long as the process, and later calls do nothing. */
void watchdog_start(void);
/* sonde has been told to end: no wait may last from now on. */
void watchdog_hurry(void);
