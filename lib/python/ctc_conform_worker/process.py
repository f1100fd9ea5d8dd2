"""The worker as a process: its descriptors, its lifeline, and the fork server of lib/worker."""

from __future__ import annotations

import array
import contextlib
import fcntl
import os
import resource
import select
import signal
import socket
import struct
import warnings

SOCKET, MEMORY, LIFELINE = 3, 4, 5
FORK_SERVER = socket.SOCK_SEQPACKET  # The type of its socket. A worker's is a stream.
_NUMBERS = struct.Struct("5i")  # Standard output and error, and the three above.


def socket_type() -> socket.SocketKind | None:
    """None if the main program did not start this process."""
    try:
        with socket.socket(fileno=os.dup(SOCKET)) as line:
            return line.type
    except OSError:
        return None


def serve_forks() -> None:
    """Returns only in the copies, each of which has a worker's descriptors."""
    line = socket.socket(fileno=SOCKET)
    while True:
        targets, control, _, _ = line.recvmsg(_NUMBERS.size, socket.CMSG_SPACE(_NUMBERS.size))
        if not control:
            os._exit(0)
        received = array.array("i", control[0][2])
        go_between = _fork()
        if go_between == 0:
            # The worker is orphaned on purpose, and so becomes the main program's child.
            worker = _fork()
            if worker == 0:
                line.detach()
                return _become_worker(list(received), _NUMBERS.unpack(targets))
            with contextlib.suppress(OSError):
                os.setpgid(worker, worker)
            remove_openmp_marker()  # A fork makes a new one.
            line.send(struct.pack("i", worker))
            os._exit(0)
        for descriptor in received:
            os.close(descriptor)
        os.waitpid(go_between, 0)
        line.send(struct.pack("i", 0))


def _fork() -> int:
    # A BLAS starts idle threads when it is loaded, and starts them again after a fork.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()


def _become_worker(received: list[int], targets: tuple[int, ...]) -> None:
    os.setpgid(0, 0)
    # Move them all above 9 first, since one's target may be the number that another has now.
    moved = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, 10) for descriptor in received]
    for descriptor in received:
        os.close(descriptor)
    for descriptor, target in zip(moved, targets):
        os.dup2(descriptor, target)
        os.close(descriptor)


def reserve_descriptors() -> None:
    """In a fork server: keeps a library from opening a file under a number that a copy needs."""
    for descriptor in (MEMORY, LIFELINE):
        os.dup2(0, descriptor)


def remove_openmp_marker() -> None:
    """LLVM's and Intel's OpenMP make this as they start, and remove it only at a clean exit."""
    with contextlib.suppress(OSError):
        os.remove(f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}")


def let_arithmetic_errors_kill() -> None:
    """gmpy2, which SymPy and so PyTorch may import, reports any SIGFPE as an error of its own."""
    signal.signal(signal.SIGFPE, signal.SIG_DFL)


def settle_in() -> None:
    for descriptor in (SOCKET, MEMORY, LIFELINE):
        os.set_inheritable(descriptor, False)
    # Crashes are routine here, and each would leave a large file in the user's folder.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Linux kills our process group when the main program ends. A thread of ours could not do
    # that, since a backend that hangs may hold the interpreter's lock.
    fcntl.fcntl(LIFELINE, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(LIFELINE, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(LIFELINE, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([LIFELINE], [], [], 0)[0]:
        os._exit(1)
