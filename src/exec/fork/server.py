"""The fork server. Python loads it as `sitecustomize` while it starts `python FILE`.

It pauses the interpreter at the last moment before the main script is read: the call that makes the script's loader.
There it forks for each program. The child puts the program where the interpreter is about to read, and returns. So
CPython itself runs the script and reports how it ended, with no frame of ours below it.

For a resident program the script is its definitions, and then a call of `next_argument`, which forks in the same way.

The server never reads a program or an argument, and so no child inherits anything of an earlier one.
"""

import builtins
import os
import sys

# A program sees every module that we import, so `typing` is only for the type checker.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Our own copy, which a program that patches `builtins` cannot reach.
globals()["__builtins__"] = dict(vars(builtins))

CHANNEL = 3
# Asks for a child now, which then waits for its program.
FORK_AHEAD = b"\2"
# CPython specializes a function after it has run a few times.
WARM_UPS = 12
# Python 3.9 points to its `atexit` module without owning it, and crashes at exit if that was collected.
KEPT_ALIVE: list[object] = []


def unseen(name: str) -> "Any":
    """Imports a module for our own use, and leaves no trace of it in `sys.modules`."""
    known = name in sys.modules
    module = __import__(name)
    KEPT_ALIVE.append(module)
    if not known:
        del sys.modules[name]
    return module


def intercept_main_loader() -> None:
    loader_name, *preloads = os.environ.pop("CASEFORGE_SERVER").split()
    folder = os.environ.pop("PYTHONPATH")
    del os.environ["LD_BIND_NOW"]
    sys.path.remove(folder)
    sys.path_importer_cache.pop(folder, None)
    bootstrap = sys.modules["_frozen_importlib_external"]
    original = getattr(bootstrap, loader_name)

    def make_loader(name: str, path: str) -> object:
        if name != "__main__":
            return original(name, path)
        setattr(bootstrap, loader_name, original)
        for module in preloads:
            __import__(module)
        forget_listing(sys.path[0])
        loader = bootstrap.SourceFileLoader(name, path)
        script = next(fd for fd in range(CHANNEL + 1, 1024) if os.path.samestat(os.fstat(fd), os.stat(path)))
        serve(script, skips_shutdown=True)
        return loader

    setattr(bootstrap, loader_name, make_loader)


def forget_listing(folder: str) -> None:
    """The folder changes with each program, perhaps within one tick of its clock."""
    if finder := sys.path_importer_cache.get(folder):
        finder.invalidate_caches()  # type: ignore[attr-defined]


def next_argument(definitions: "dict[str, Any]") -> str:
    """Returns in each child, with the argument for the `main` of a resident program."""
    del os.environ["LD_BIND_NOW"]
    warm_up = definitions.get("warm_up", lambda: None)
    for _ in range(WARM_UPS):
        warm_up()
    forget_listing(sys.path[0])
    argument = os.open(os.devnull, os.O_RDONLY)
    serve(argument, skips_shutdown=False, warm_up=warm_up)
    text = os.read(argument, os.fstat(argument).st_size).decode()
    os.close(argument)
    return text


def take_arguments(descriptor: int) -> None:
    """Adds the program's arguments to the command line that the server was started with."""
    text = os.read(descriptor, os.fstat(descriptor).st_size).decode()
    os.close(descriptor)
    arguments = text.split("\0")[:-1]
    sys.argv += arguments
    if sys.version_info >= (3, 10):
        sys.orig_argv += arguments


def serve(script: int, skips_shutdown: bool, warm_up: "Any" = None) -> None:
    """Returns in each child, with what it is to read in the descriptor `script`, and never in the server."""
    close, dup2, fork, wait4, write = os.close, os.dup2, os.fork, os.wait4, os.write
    if unseen("_thread")._count():
        raise RuntimeError("this interpreter starts a thread of its own, which a fork would lose")
    channel = unseen("_socket").socket(fileno=CHANNEL)
    modules, resource = sys.modules, unseen("resource")
    hides_resource = "resource" not in modules
    receive, release = channel.recvmsg, channel.detach
    if skips_shutdown:
        skip_needless_shutdown()
    # A collection in a child would copy every page that holds an object of ours.
    gc = unseen("gc")
    gc.collect()
    gc.freeze()
    # A program can reopen our descriptors through `/proc`, so none may be a place to leave something.
    nothing = os.open(os.devnull, os.O_RDONLY)
    for descriptor in (0, 1, 2, script):
        dup2(nothing, descriptor)
    close(nothing)
    write(CHANNEL, b"\0")
    while True:
        request, control, _, _ = receive(1, 64)
        is_ahead = request == FORK_AHEAD
        if not control and not is_ahead:
            os._exit(0)
        pid = fork()
        if pid == 0 and is_ahead:
            # The child copies now the pages that its program is likely to write to.
            warm_up()
            write(CHANNEL, b"\0")
            request, control, _, _ = receive(1, 64)
            if not control:
                os._exit(0)
        # The three standard streams, the program, for one of a pair the socket to the other, and any arguments.
        descriptors = memoryview(control[0][2]).cast("i").tolist() if control else []
        if pid == 0:
            release()
            close(CHANNEL)
            if request[0]:
                take_arguments(descriptors.pop())
            for source, target in zip(descriptors, (0, 1, 2, script, CHANNEL)):
                dup2(source, target)
                close(source)
            return
        for descriptor in descriptors:
            close(descriptor)
        # `wait4` imports this each time.
        modules["resource"] = resource
        _, status, usage = wait4(pid, 0)
        # We inherit the program's orphans, so if we have no child then nothing of it is left.
        # None is reaped, since caseforge has yet to read its time.
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            has_strays = True
        except ChildProcessError:
            has_strays = False
        if hides_resource:
            del modules["resource"]
        milliseconds, peak_kib = int((usage[0] + usage[1]) * 1000), min(usage[2], 0xFFFFFFFF)
        write(CHANNEL, (status | has_strays << 32 | milliseconds << 64 | peak_kib << 96).to_bytes(16, "little"))
        # The child may have been killed before it took its program, which must then not run in place of the next.
        if is_ahead and os.WIFSIGNALED(status):
            os._exit(0)


def skip_needless_shutdown() -> None:
    """Tearing down an interpreter costs more than running most programs. A child skips that when it provably has
    no effect: the exit code is known and nothing has a finalizer. In every other case CPython shuts down as usual."""
    atexit, gc, weakref = unseen("atexit"), unseen("gc"), unseen("_weakref")
    modules, stdout, stderr = sys.modules, sys.stdout, sys.stderr
    get_frame, leave, module_count = sys._getframe, os._exit, len(sys.modules)
    stdlib = os.path.dirname(os.__file__) + os.sep
    other_callbacks = atexit._ncallbacks()
    exit_codes: list[Any] = []
    code_slot = vars(SystemExit)["code"]

    def read_code(error: SystemExit) -> object:
        """No public hook tells the exit code, but CPython reads it with no frame below, just before it exits."""
        code = code_slot.__get__(error)
        if get_frame().f_back is None:
            exit_codes.append(0 if code is None else code)
        return code

    def is_plain(module: object) -> bool:
        """Other modules may have C code whose output waits in buffers that only a normal exit flushes."""
        path = vars(module).get("__file__")
        return "_ctypes" not in modules and (not path or (path.startswith(stdlib) and "-packages" not in path))

    def has_finalizer(kind: type) -> bool:
        return any("__del__" in vars(base) for base in kind.__mro__)

    def needs_shutdown(thing: "Any") -> bool:
        kind = type(thing)
        if kind is weakref.ref:
            # Abstract base classes tidy their caches with `_destroy`.
            return thing.__callback__ is not None and getattr(thing.__callback__, "__name__", "") != "_destroy"
        return kind not in inert and (
            issubclass(kind, weak_kinds) or has_finalizer(thing if issubclass(kind, type) else kind)
        )

    weak_kinds = (weakref.ref, weakref.ProxyType, weakref.CallableProxyType)
    inert = {list, tuple, dict, set, frozenset, SystemExit, type(read_code), type(len), type(get_frame())}

    def at_exit() -> None:
        try:
            # A script that fails tells us no code.
            [code] = exit_codes
            if (
                type(code) in (int, bool)
                and code in range(256)
                and "last_value" not in vars(sys)
                and get_frame().f_back is None
                and (len(modules) == module_count or all(map(is_plain, list(modules.values())[module_count:])))
                and atexit._ncallbacks() == other_callbacks + 1
                and sys.stdout is stdout
                and sys.stderr is stderr
                # All else is frozen, so these are the objects that the program made.
                and (inert.issuperset(map(type, made := gc.get_objects())) or not any(map(needs_shutdown, made)))
            ):
                if other_callbacks:
                    # This calls us again, but with a frame below.
                    atexit._run_exitfuncs()
                stdout.flush()
                stderr.flush()
                leave(code)
        except BaseException:
            pass
        gc.unfreeze()

    gc.get_referents(vars(SystemExit))[0]["code"] = property(read_code, code_slot.__set__, code_slot.__delete__)
    # `compiler.py` ends a script with a statement that reads this.
    gc.get_referents(vars(type(...)))[0]["caseforge_end"] = property(lambda _: exit_codes.append(0))
    atexit.register(at_exit)


if __name__ == "sitecustomize":
    intercept_main_loader()
    # Step aside for the installation's own module. If it has none, `site` ignores the error.
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")
