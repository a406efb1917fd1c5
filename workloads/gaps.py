"""Watches the clock from under DEPTH different functions, and prints the percentage of its CPU time
that went to brief interruptions. Unlike a run's length, that hardly depends on the machine's speed.

Usage: gaps.py DEPTH
"""
import sys
import time


def watch():
    now, gaps = time.perf_counter_ns, 0
    start, last = time.thread_time_ns(), now()
    for _ in range(20_000_000):
        latest = now()
        if 2_000 < latest - last < 150_000:
            gaps += latest - last
        last = latest
    print("result", 100 * gaps / (time.thread_time_ns() - start))


inner = watch
for level in range(int(sys.argv[1])):
    scope = {"inner": inner}
    exec(compile(f"def level_{level}(): inner()", f"file_{level // 4}.py", "exec"), scope)
    inner = scope[f"level_{level}"]
inner()
