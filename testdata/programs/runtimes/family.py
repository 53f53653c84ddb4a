"""Computes in a thread, in a forked child and in a subprocess, and sleeps in a thread and a child."""

import os
import subprocess
import sys
import threading
import time


def burn():
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        sum(range(1000))


def in_thread():
    burn()


def in_fork():
    burn()


def in_subprocess():
    burn()


def doze_in_thread():
    time.sleep(0.4)


def doze_in_fork():
    time.sleep(0.4)


if sys.argv[1:]:
    in_subprocess()
    sys.exit()
for function in in_fork, doze_in_fork:
    if os.fork() == 0:
        function()
        os._exit(0)
for function in in_thread, doze_in_thread:
    threading.Thread(target=function).start()
subprocess.run([sys.executable, __file__, "child"], check=True)
os.wait()
os.wait()
