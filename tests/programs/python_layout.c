/* Loaded into a Python whose headers it was built with: prints each offset that differs from those
 * of agent/python/layout.h, and returns how many it compared. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "agent/python/walk.h"
#include "resolve/runtimes/python_lines.h"

#define SAME(ours, theirs)                                                                         \
    (count++, (ours) == (theirs) || printf("%s is not %d\n", #ours, (int)(theirs)))
#define AT(name, type, member) SAME(layout.name, offsetof(type, member))

int compare(uint32_t version) {
    struct python_layout layout;
    int count = 0;
    if (!python_layout_find(version, (const uint64_t *)&_PyRuntime, &layout))
        return 0;
    AT(interpreters, _PyRuntimeState, interpreters.head);
    AT(interpreter_next, PyInterpreterState, next);
    AT(thread_next, PyThreadState, next);
    AT(thread_id, PyThreadState, thread_id);
    AT(type, PyObject, ob_type);
    AT(code_file, PyCodeObject, co_filename);
    AT(code_first_line, PyCodeObject, co_firstlineno);
    AT(length, PyASCIIObject, length);
    AT(length, PyVarObject, ob_size);
    AT(text_state, PyASCIIObject, state);
    AT(bytes_start, PyBytesObject, ob_sval);
    SAME(layout.ascii_start, sizeof(PyASCIIObject));
    SAME(layout.wide_start, sizeof(PyCompactUnicodeObject));
    PyASCIIObject text;
    uint32_t state;
    memset(&text, 0, sizeof text);
    text.state.kind = text.state.compact = text.state.ascii = 1;
    memcpy(&state, &text.state, sizeof state);
    SAME(0x19u << layout.kind_shift, state);
#if PY_MINOR_VERSION == 9
    AT(code_lines, PyCodeObject, co_lnotab);
#else
    AT(code_lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION <= 10
    AT(threads, PyInterpreterState, tstate_head);
    AT(thread_frame, PyThreadState, frame);
    AT(frame_previous, PyFrameObject, f_back);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_place, PyFrameObject, f_lasti);
    AT(code_name, PyCodeObject, co_name);
#else
    AT(threads, PyInterpreterState, threads.head);
    AT(frame_previous, _PyInterpreterFrame, previous);
    AT(frame_owner, _PyInterpreterFrame, owner);
    AT(code_name, PyCodeObject, co_qualname);
    AT(code_start, PyCodeObject, co_code_adaptive);
    SAME(PYTHON_OWNED_BY_C, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#if PY_MINOR_VERSION <= 12
    AT(thread_frame, PyThreadState, cframe);
    AT(cframe_frame, _PyCFrame, current_frame);
    AT(cframe_previous, _PyCFrame, previous);
    AT(frame_code, _PyInterpreterFrame, f_code);
    AT(frame_place, _PyInterpreterFrame, prev_instr);
#else
    AT(thread_frame, PyThreadState, current_frame);
    AT(frame_code, _PyInterpreterFrame, f_executable);
    AT(frame_place, _PyInterpreterFrame, instr_ptr);
#endif
#endif
    return count;
}

uint32_t find_line(const uint8_t *table, size_t size, uint32_t first_line, int32_t offset) {
    return python_lines_find(cursor_over(table, size), PY_MINOR_VERSION, first_line, offset);
}
