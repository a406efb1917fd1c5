"""Compares sonde's offsets and line numbers, in the library that is named, with this Python's."""
import argparse
import ctypes
import dis
import sys

library = ctypes.PyDLL(sys.argv[1])
assert library.compare(sys.hexversion) >= 21


def lines_of(code):
    if hasattr(code, "co_lines"):
        return [(at, line or 0) for start, end, line in code.co_lines() for at in range(start, end, 2)]
    starts, line = dict(dis.findlinestarts(code)), 0
    return [(at, line := starts.get(at, line)) for at in range(0, len(code.co_code), 2)]


def check(code):
    table = code.co_linetable if hasattr(code, "co_lines") else code.co_lnotab
    pairs = lines_of(code)
    for at, line in pairs:
        found = library.find_line(table, ctypes.c_size_t(len(table)), code.co_firstlineno, at)
        assert found == line, (code, at, found, line)
    return len(pairs) + sum(check(inner) for inner in code.co_consts if hasattr(inner, "co_code"))


with open(argparse.__file__, encoding="utf-8") as source:
    assert check(compile(source.read(), "argparse.py", "exec")) > 5000
