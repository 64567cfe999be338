# SPDX-License-Identifier: GPL-2.0-or-later
"""usage: snake.py marks|shares|brief|gil|serve

Says "ready", waits for a line, and then does what is asked. Each mark adds the stack that Python
itself sees there to the file `expected`. `shares` adds the CPU time of each part to `truth`.
"""
import asyncio
import ctypes
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import time

MARK_OWNER = 77
marks_made = 0


def name_of(code):
    return getattr(code, "co_qualname", code.co_name)


def mark(between=None):
    """`between` is the C library that must be found between two of the frames."""
    global marks_made
    marks_made += 1
    sequence = threading.get_native_id() << 24 | marks_made
    frames = []
    frame = sys._getframe(1)
    while frame:
        frames.append([name_of(frame.f_code), frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    try:
        line = sys._getframe().f_lineno; os.lseek(-1, sequence, MARK_OWNER)
    except OSError:
        pass
    frames.insert(0, ["mark", mark.__code__.co_filename, line])
    with open("expected", "a") as out:
        out.write(json.dumps({"sequence": sequence, "frames": frames, "between": between}) + "\n")


def recurse(depth, work):
    return recurse(depth - 1, work) if depth else work()


def generate(work):
    yield
    work()
    yield


def delegate(work):
    yield from generate(work)


def catch(work):
    try:
        yield
    except KeyError:
        work()
        yield


def throw(work):
    def outer():
        yield from catch(work)

    generator = outer()
    next(generator)
    generator.throw(KeyError())


async def task(work):
    await asyncio.sleep(0)
    work()


async def gather(work):
    await asyncio.gather(task(work))


def called_back(work):
    def compare(a, b):
        work()
        return 0

    pair = (ctypes.c_int * 2)()
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort(pair, 2, 4, kind(compare))


def in_thread(work):
    thread = threading.Thread(target=work, name="größe-1")
    thread.start()
    thread.join()


def in_worker(work):
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join()


WAYS = {
    "recursion": lambda work: recurse(300, work),
    "generator": lambda work: list(delegate(work)),
    "thrown": throw,
    "asyncio": lambda work: asyncio.run(gather(work)),
    "callback": called_back,
    "thread": in_thread,
    "worker": in_worker,
}


class Größe:
    def __init__(self):
        self.mäß()

    def mäß(self):
        (lambda: [self.函数() for _ in "a"])()

    def 函数(self):
        mark()


class Finder:
    def find_spec(self, *_):
        mark()


def run_source(source, path):
    exec(compile(source, path, "exec"), {"mark": mark})


def marks():
    for way in WAYS.values():
        way(lambda: mark())
    called_back(lambda: mark(between="libc"))
    for _ in range(50):  # until the call is specialized
        Größe()
    sys.meta_path.insert(0, Finder())
    import colorsys  # noqa: F401
    del sys.meta_path[0]
    # Each takes the place of the one before, in memory.
    for i in range(300):
        run_source("\n" * (i % 3) + f"def made_{i % 100:03}():\n mark()\nmade_{i % 100:03}()", f"made_{i // 100}.py")
    run_source("a = 1\n" * 2000 + "mark()", "/long" * 100 + "/\U0001F40D.py")
    run_source(f"def {'f' * 500}(): mark()\n{'f' * 500}()", "<string>")
    run_source("x = (1,\n" + "\n" * 300 + "mark(),\n2)", "<string>")


def spin(name):
    start = time.thread_time()
    while time.thread_time() < start + SHARES[name]:
        for _ in range(5000):
            pass
    with open("truth", "a") as out:
        print(name, time.thread_time() - start, file=out)


SHARES = dict(zip(WAYS, (0.1, 0.15, 0.05, 0.2, 0.1, 0.3, 0.1)))


def shares():
    for name, way in WAYS.items():
        scope = {"spin": spin}
        exec(f"def share_{name}(): spin('{name}')", scope)
        way(scope[f"share_{name}"])


BRIEF = """
import posix
def brief_%d():
    try: posix.lseek(-1, 0, 77)
    except OSError: posix._exit(0)
brief_%d()
"""


def brief():
    for i in range(20):
        subprocess.run([sys.executable, "-SI", "-c", BRIEF % (i, i)], check=True)


def contend():
    start = time.thread_time()
    while time.thread_time() < start + 0.1:
        pass


def gil():
    threads = [threading.Thread(target=contend, name=f"rival-{i}") for i in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    time.sleep(0.05)


def serve():
    """Does a little for each line: its name, or a statement."""
    for line in sys.stdin:
        exec(line if " " in line else f"def {line.strip()}(): contend()\n{line.strip()}()", globals())
        print("done", flush=True)


print("ready", flush=True)
sys.stdin.readline()
globals()[sys.argv[1]]()
