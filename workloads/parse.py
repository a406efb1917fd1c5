"""Turns a module's syntax tree back into text, in pure Python some 30 frames deep.

Prints the CPU seconds of its fastest round. A round holds about ten samples at the default rate.
"""
import argparse
import ast
import time

with open(argparse.__file__, encoding="utf-8") as source:
    tree = ast.parse(source.read())


def one_round():
    start = time.thread_time()
    ast.unparse(tree)
    return time.thread_time() - start


print("took", min(one_round() for _ in range(40)))
