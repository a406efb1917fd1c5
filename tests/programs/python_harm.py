"""Prints what a program could notice of the agent. With an argument, it kills its parent first."""
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def before():
    spin(0.1)


def after():
    spin(0.1)


def fills_its_stack(depth=36):
    return list(map(fills_its_stack, [depth - 1])) if depth else spin(0.05)


def waits_for_signals():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
    spin(0.05)
    print("waited for", signal.sigtimedwait([signal.SIGURG], 0), signal.sigpending())


if sys.argv[1:]:
    os.kill(os.getppid(), signal.SIGKILL)
    spin(0.8)
thread = threading.Thread(target=before)
thread.start()
thread.join()
threading.stack_size(32768)
for work in fills_its_stack, waits_for_signals:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
print("descriptors", len(os.listdir("/proc/self/fd")))
print("handler", signal.getsignal(signal.SIGURG) == signal.SIG_DFL)
usleep = ctypes.CDLL(None).usleep
print("interrupted", sum(spin(0.0003) or usleep(50) for _ in range(300)))
print("child", subprocess.run([sys.executable, "-c", "pass"], check=False).returncode)
received = []
signal.signal(signal.SIGURG, lambda number, _: received.append(number))
after()
signal.raise_signal(signal.SIGURG)
print("signals", len(received))
