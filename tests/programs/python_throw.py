"""Works in a generator that throw() reaches through another."""
import time


def spin():
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        sum(range(3000))


def inner():
    try:
        yield
    except ValueError:
        spin()
        yield


def outer():
    yield from inner()


def thrower():
    generator = outer()
    next(generator)
    generator.throw(ValueError())


thrower()
