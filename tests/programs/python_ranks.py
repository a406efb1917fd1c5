"""Rank 0 multiplies matrices for longer than rank 1, which then waits for it."""
import time

import numpy
from mpi4py import MPI


def multiply(seconds):
    matrix = numpy.ones((200, 200))
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        matrix @ matrix


def exchange():
    MPI.COMM_WORLD.Allreduce(numpy.ones(100), numpy.empty(100))


multiply(0.5 if MPI.COMM_WORLD.rank == 0 else 0.2)
exchange()
