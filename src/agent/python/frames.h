/* Sends the calling thread's Python frames ahead of each stack that an agent sends. */
#pragma once
#include <stdbool.h>

/* Call it once. False unless the program holds an interpreter that can be read. */
bool frames_find_interpreter(void);
