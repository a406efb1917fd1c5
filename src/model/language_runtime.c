#include "model/language_runtime.h"

#include "base/text.h"
#include "model/java.h"

bool language_runtime_has_symbol(const struct dict *dict, symbol_id symbol) {
    const char *name = dict_symbol_name(dict, symbol);
    image_id image = dict_symbol_image(dict, symbol);
    if (java_is_image(dict, image))
        return !strchr(name, '.') || MATCHES(name, "java.*", "javax.*", "jdk.*", "sun.*");
    return text_is_among(dict_image_name(dict, image),
                         " libjvm.so libjli.so libjava.so libnio.so libnet.so ") ||
           (dict_symbol_is_in_file(dict, symbol) &&
            MATCHES(name, "runtime.*", "runtime/*", "internal/*", "syscall.*", "os.*", "net.*",
                    "time.*", "sync.*", "golang.org/x/sys/*"));
}

bool language_runtime_has_thread(const struct dict *dict, thread_id thread) {
    return MATCHES(dict_text(dict, dict->threads.at[thread].name), "C1 CompilerThre*",
                   "C2 CompilerThre*", "VM Thread*", "GC Thread#*", "G1 Conc#*", "G1 Refine#*",
                   "ZWorker*", "Shenandoah *");
}

bool language_runtime_shares_threads(const struct dict *dict, process_id process) {
    image_id program = 0;
    vec_each (execution, &dict->executions)
        program = execution->process == process ? execution->program : program;
    vec_each (symbol, &dict->symbols)
        if (program && symbol->key.image == program &&
            text_starts_with(dict_text(dict, symbol->key.raw_name), "runtime.goexit"))
            return true;
    return false;
}
