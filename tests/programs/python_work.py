"""Runs Python in many ways, and prints a JSON line for each part: its CPU time and true stacks.

Usage: python_work.py SECONDS PART...
"""
import asyncio
import ctypes
import json
import multiprocessing
import os
import sys
import threading
import time

SECONDS = float(sys.argv[1])
chains = set()


def note_chain():
    frame, chain = sys._getframe(1), []
    while frame:
        chain.insert(0, getattr(frame.f_code, "co_qualname", frame.f_code.co_name))
        frame = frame.f_back
    chains.add(tuple(chain))


def spin(turns=20000):
    total = 0
    for i in range(turns):
        total += i * i % 7  # the hot line
    return total


def work(share=1):
    note_chain()
    end = time.thread_time() + SECONDS * share
    while time.thread_time() < end:
        spin()


def decorate(function):
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Handler:
    def __init__(self):
        self.größe()

    @decorate
    def größe(self):
        work(2)


def methods():
    Handler()


def produce():
    for _ in range(4):
        yield work(1 / 4)


def relay():
    yield from produce()


def generators():
    list(relay())


async def serve():
    for _ in range(2):
        work(1 / 4)
        await asyncio.sleep(0)


async def gather():
    await asyncio.gather(serve(), serve())


def coroutines():
    asyncio.run(gather())


def descend(depth):
    return descend(depth - 1) if depth else work()


def recursion():
    descend(400)


def compare(left, right):
    work()
    return 0


def callback():
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, kind(compare))


def left_leaf(_=0):
    pass


def right_leaf(_=0):
    pass


def left():
    left_leaf()
    list(map(left_leaf, (1, 2)))


def right():
    right_leaf()
    list(map(right_leaf, (1, 2)))


def calls():
    """Is always entering or leaving a frame."""
    note_chain()
    end = time.thread_time() + 2 * SECONDS
    while time.thread_time() < end:
        for _ in range(2000):
            left()
            right()


def generated():
    """Each function's code is freed, and the next takes its address."""
    for number in range(20):
        scope = {"work": work}
        exec(f"def made_{number}(): work(1 / 40)", scope)
        (even if number % 2 == 0 else odd)(scope.pop(f"made_{number}"))


def even(function):
    function()


def odd(function):
    function()


def in_thread():
    work()


def threads():
    pair = [threading.Thread(target=measure, args=(in_thread,)) for _ in range(2)]
    for thread in pair:
        thread.start()
    for thread in pair:
        thread.join()


def in_child():
    work()


def processes():
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=measure, args=(in_child,))
        child.start()
        child.join()


def nap():
    note_chain()
    time.sleep(SECONDS)


def allocate():
    note_chain()
    return len(bytearray(64 << 20))


def measure(part):
    start = time.thread_time()
    part()
    seconds = time.thread_time() - start
    line = json.dumps({"part": part.__name__, "seconds": seconds, "chains": list(chains)})
    os.write(1, line.encode() + b"\n")
    chains.clear()


if __name__ == "__main__":
    for name in sys.argv[2:]:
        measure(globals()[name])
