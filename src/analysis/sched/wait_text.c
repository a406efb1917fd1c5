#include "analysis/sched/wait_text.h"

#include "base/text.h"
#include "model/language_runtime.h"
#include "model/python.h"

static const struct image *image_of(const struct dict *dict, stack_id stack) {
    return &dict->images.at[dict_symbol_image(dict, dict_stack_symbol(dict, stack))];
}

stack_id wait_user_stack(const struct dict *dict, stack_id stack) {
    stack_id user = python_innermost(dict, stack);
    if (!user)
        user = stack;
    while (user && (image_of(dict, user)->kind == IMAGE_KERNEL ||
                    image_of(dict, user)->kind == IMAGE_MODULE))
        user = dict_stack_parent(dict, user);
    return user > STACK_TRUNCATED ? user : stack;
}

void wait_text_place(struct buffer *out, const struct dict *dict, stack_id stack, size_t frames) {
    stack = wait_user_stack(dict, stack);
    for (size_t i = 0; stack && i < frames; i++, stack = dict_stack_parent(dict, stack))
        buffer_printf(out, "%s%s%s", i ? " < " : "",
                      dict_symbol_name(dict, dict_stack_symbol(dict, stack)),
                      dict_stack_is_guessed(dict, stack) ? " [guessed]" : "");
}

/* The locks of C++ and Rust are compiled into the program. */
static bool is_standard(const struct dict *dict, stack_id stack) {
    return MATCHES(dict_text(dict, image_of(dict, stack)->key.name), "libc.so*", "libc-*",
                   "libpthread*", "ld-*", "libc++.so*", "libstdc++*", "[[]vdso]") ||
           MATCHES(dict_symbol_name(dict, dict_stack_symbol(dict, stack)), "__gthread_*",
                   "std::mutex::*", "std::lock_guard<*", "std::unique_lock<*", "std::sync::*",
                   "<std::sync::*", "std::sys::sync::*", "<std::sys::sync::*",
                   "std::thread::*sleep");
}

static bool is_in_runtime(const struct dict *dict, stack_id stack) {
    return language_runtime_has_symbol(dict, dict_stack_symbol(dict, stack));
}

/* The innermost frame outside the standard libraries, and a language's runtime if that is asked
 * for; 0 if there is none. */
static stack_id outside(const struct dict *dict, stack_id stack, bool skips_runtime) {
    stack = wait_user_stack(dict, stack);
    while (stack > STACK_TRUNCATED &&
           (is_standard(dict, stack) || (skips_runtime && is_in_runtime(dict, stack))))
        stack = dict_stack_parent(dict, stack);
    bool is_start = !strcmp(dict_symbol_name(dict, dict_stack_symbol(dict, stack)), "_start");
    return stack > STACK_TRUNCATED && !is_start ? stack : 0;
}

/* The innermost Python frame outside its standard library; 0 if there is none. */
static stack_id python_caller(const struct dict *dict, stack_id stack) {
    for (; (stack = python_innermost(dict, stack)); stack = dict_stack_parent(dict, stack)) {
        location_id location = dict_stack_frame(dict, stack)->location;
        const char *path = dict_file_path(dict, dict->locations.at[location].key.file);
        if (!MATCHES(path, "*/lib*/python3*/*", "<frozen *") || strstr(path, "-packages/"))
            break;
    }
    return stack;
}

stack_id wait_caller(const struct dict *dict, stack_id stack) {
    stack_id caller = python_caller(dict, stack);
    caller = caller ? caller : outside(dict, stack, true);
    caller = caller ? caller : outside(dict, stack, false);
    return caller ? caller : wait_user_stack(dict, stack);
}

bool wait_is_runtimes_own(const struct dict *dict, stack_id stack) {
    return !outside(dict, stack, true) && outside(dict, stack, false);
}

stack_id wait_entry(const struct dict *dict, stack_id stack) {
    stack_id entry = wait_user_stack(dict, stack), caller = wait_caller(dict, stack);
    while (entry != caller && dict_stack_parent(dict, entry) != caller)
        entry = dict_stack_parent(dict, entry);
    return entry;
}

void wait_text_object(struct buffer *out, const struct dict *dict, const struct cause *cause,
                      bool is_one_of_many) {
    const struct process *process = dict_thread_process(dict, cause->holder);
    if (cause->awaited == AWAITS_THREAD)
        buffer_printf(out, "thread %s", dict_text(dict, dict->threads.at[cause->holder].name));
    else if (cause->awaited != AWAITS_CHILD)
        buffer_text(out, dict_text(dict, cause->object));
    else if (!cause->holder)
        buffer_text(out, "any child");
    else if (is_one_of_many)
        buffer_printf(out, "child %s", dict_text(dict, process->name));
    else
        buffer_printf(out, "child %d %s", process->pid, dict_text(dict, process->name));
}
