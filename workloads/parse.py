"""Turns a module's syntax tree back into text, in pure Python some 30 frames deep.

Prints the seconds of its fastest round. A round lasts long enough to hold several samples.
"""
import argparse
import ast
import time

with open(argparse.__file__, encoding="utf-8") as source:
    tree = ast.parse(source.read())


def one_round():
    start = time.perf_counter()
    for _ in range(10):
        ast.unparse(tree)
    return time.perf_counter() - start


print("took", min(one_round() for _ in range(8)))
