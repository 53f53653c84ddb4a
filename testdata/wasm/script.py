"""Allocations and calls of known shapes. The tests find each line by the mark at its end."""


def a():
    return bytearray(100)  # @a


def b():
    return a()  # @b


def c():
    return b()  # @c


def key(word):
    return len(word)  # @key


def fail():
    raise ValueError


def recover():
    try:
        fail()
    except ValueError:
        return bytearray(5000)  # @recover


def produce():
    for _ in range(3):
        yield bytearray(7000)  # @produce


def größe():
    return bytearray(9000)


c()  # @top-c
sorted(["word"] * 3000, key=key)  # @top-sorted
recover()  # @top-recover
list(produce())  # @top-produce
größe()
