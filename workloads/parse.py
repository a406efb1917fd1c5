"""Turns a module's syntax tree back into text, in pure Python. Prints its fastest round's seconds."""
import argparse
import ast
import time

with open(argparse.__file__, encoding="utf-8") as source:
    tree = ast.parse(source.read())


def one_round():
    start = time.perf_counter()
    for _ in range(5):
        ast.unparse(tree)
    return time.perf_counter() - start


print("result", min(one_round() for _ in range(8)))
