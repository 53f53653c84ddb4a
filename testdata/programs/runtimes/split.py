"""Spends three parts of its CPU time in Python and one in C, and prints the split that it measured.
The two take turns far faster than samples come, in frames of one size at one address."""

import sys
import time

import spinner


def in_python(rounds):
    for _ in range(rounds):
        pass


def in_extension(rounds):
    for _ in range(1):
        spinner.spin(rounds)


def called_back():
    in_python(python_rounds)


def main(seconds):
    global python_rounds
    python_ns = c_ns = 0
    python_rounds, c_rounds = 5000, 10000
    start = time.thread_time_ns()
    while python_ns + c_ns < seconds * 1e9:
        spinner.call_back(called_back)
        middle = time.thread_time_ns()
        in_extension(c_rounds)
        end = time.thread_time_ns()
        python_ns, c_ns, start = python_ns + middle - start, c_ns + end - middle, end
        c_rounds = max(1, c_rounds + (200 if python_ns > 3 * c_ns else -200))
    print(python_ns / (python_ns + c_ns))


main(float(sys.argv[1]))
