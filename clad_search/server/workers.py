"""Several server processes on one socket. A worker that dies is replaced.

Each runs this module. It reads its task from standard input, and stops when that closes, so none
outlives its parent. What it has to say goes to standard output, a line of JSON at a time.
"""

import json
import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from clad_search.errors import CladError, UsageError
from clad_search.server.app import create_app, http_server
from clad_search.server.settings import Settings
from clad_search.server.visitors import BUCKETS_BYTES, Visitors

_WAKE_SECONDS = 60

Worker = subprocess.Popen[bytes]


class Workers:
    """Starts the workers, which are serving once this returns."""

    def __init__(
        self, folder: Path, settings: Settings, listener: socket.socket, say: Callable[[str], None]
    ) -> None:
        if os.name != "posix":
            raise UsageError(
                "--workers needs Linux or macOS. Start several servers on other ports."
            )
        self._buckets = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        # The workers share one offset, and lock the file from there on, so it must stay at 0.
        os.pwrite(self._buckets.fileno(), bytes(BUCKETS_BYTES), 0)
        self._task, self._say = (folder, settings, listener.fileno(), self._buckets.fileno()), say
        self._visitors = Visitors()
        self._running: set[Worker] = set()
        self._ended: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        try:
            for _ in range(settings.workers):
                self._start()
        except BaseException:
            self.stop()
            raise

    def supervise(self) -> None:
        """Replace workers until interrupted or terminated, and then stop them."""
        is_main = threading.current_thread() is threading.main_thread()
        handler = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
        try:
            while True:
                self._visitors.rotate_key()
                with suppress(queue.Empty):
                    worker = self._ended.get(timeout=_WAKE_SECONDS)
                    self._running.remove(worker)
                    self._say(f"A worker ended with status {_ended(worker)}. Starting another.")
                    self._start()
        finally:
            self.stop()
            if handler is not None:
                signal.signal(signal.SIGTERM, handler)

    def stop(self) -> None:
        for worker in self._running:
            worker.terminate()
        while self._running:
            _ended(self._running.pop())
        self._buckets.close()

    def _start(self) -> None:
        # In a session of its own, a worker does not get the terminal's interrupt beside ours.
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=self._task[2:],
            start_new_session=True,
        )
        assert worker.stdin and worker.stdout
        self._running.add(worker)
        pickle.dump((*self._task, self._visitors), worker.stdin)
        worker.stdin.flush()
        for message in map(json.loads, worker.stdout):
            if "error" in message:
                raise (UsageError if message["is_usage"] else CladError)(message["error"])
            if "say" not in message:
                threading.Thread(target=self._relay, args=(worker,), daemon=True).start()
                return
            self._say(message["say"])
        raise CladError(f"A worker ended with status {worker.wait()} as it started.")

    def _relay(self, worker: Worker) -> None:
        assert worker.stdout
        with worker.stdout:
            for message in map(json.loads, worker.stdout):
                self._say(message["say"])
        self._ended.put(worker)


def _ended(worker: Worker) -> int:
    assert worker.stdin
    worker.stdin.close()
    return worker.wait()


def _tell(**message: object) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{json.dumps(message)}\n".encode())


def _work() -> None:
    folder, settings, descriptor, buckets, visitors = pickle.load(sys.stdin.buffer)
    try:
        app = create_app(folder, settings, lambda text: _tell(say=text), visitors, buckets)
        server = http_server(app)
    except (CladError, OSError) as error:
        _tell(error=str(error), is_usage=isinstance(error, UsageError))
        return

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    _tell()
    server.run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _work()
