/* What belongs to the runtime of Java or Go rather than to the program that it runs. */
#pragma once
#include "model/dict.h"

/* The JVM, its generated code and the JDK's classes; Go's runtime and its way to system calls. */
bool language_runtime_has_symbol(const struct dict *dict, symbol_id symbol);
/* One of the JVM's compilers or collectors. */
bool language_runtime_has_thread(const struct dict *dict, thread_id thread);
/* Whether the process runs Go, whose threads take whichever goroutine is ready. */
bool language_runtime_shares_threads(const struct dict *dict, process_id process);
