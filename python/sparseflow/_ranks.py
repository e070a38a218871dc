"""The ranks of an mpi4py communicator, as training exchanges data between them.

Before each exchange, the ranks tell each other what they are about to do. One that has failed says so there, so an
exception on any rank is raised on all of them, and none is left waiting.
"""

from __future__ import annotations

import enum
import importlib
import inspect
import pickle
import signal
import threading
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from .errors import Error, from_status, invalid

Value = TypeVar("Value")

# MPI counts in int.
_MAX_COUNT = 2**31 - 1


class _Step(enum.IntEnum):
    SUM = 0
    REDUCE_SCATTER = 1
    GATHER = 2
    END = 3
    FAILURE = 4


class _HeldSignals:
    """Puts off Python's signal handlers. One that raised within an exchange would leave the ranks out of step."""

    def __init__(self) -> None:
        self._handlers: dict[int, Any] = {}
        self._heard: list[int] = []

    def hold(self) -> None:
        if threading.current_thread() is not threading.main_thread():  # which alone runs handlers
            return
        for number in signal.valid_signals():
            if callable(signal.getsignal(number)):
                self._handlers[number] = signal.signal(number, lambda heard, _: self._heard.append(heard))

    def deliver(self) -> None:
        while self._heard:
            number = self._heard.pop(0)
            self._handlers[number](number, inspect.currentframe())

    def release(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self.deliver()


class Ranks:
    """A context manager, which all ranks enter and leave together."""

    def __init__(self, comm: Any) -> None:
        is_communicator = hasattr(comm, "Allgatherv") and bool(comm) and not comm.Is_inter()
        if not is_communicator:
            raise invalid(f"comm is {comm!r}, but must be a communicator of mpi4py, such as MPI.COMM_WORLD")
        self._mpi = importlib.import_module("mpi4py.MPI")
        self._comm = comm
        self._has_ended = False
        self.signals = _HeldSignals()
        self.rank: int = comm.Get_rank()
        self.size: int = comm.Get_size()

    def __enter__(self) -> Ranks:
        self.signals.hold()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if not self._has_ended:
                self._end(error)
        finally:
            self.signals.release()

    def _end(self, error: BaseException | None) -> None:
        if error is None:
            self._announce(_Step.END, 0)
            return
        self._steps_and_counts(_Step.FAILURE, 0)
        self._comm.allgather((error.code, str(error)) if isinstance(error, Error) else ("ABORTED", repr(error)))

    def gather(self, value: Value) -> list[Value]:
        """Each rank's value, in order."""
        return [pickle.loads(part) for part in self.gather_bytes(pickle.dumps(value))]

    def gather_bytes(self, own: bytes) -> list[bytes]:
        counts = self._announce(_Step.GATHER, len(own))
        joined = np.empty(counts.sum(), np.uint8)
        self._comm.Allgatherv(np.frombuffer(own, np.uint8), (joined, counts.tolist()))
        return [part.tobytes() for part in np.split(joined, counts.cumsum()[:-1])]

    def sum(self, memory: memoryview, dtype: str) -> None:
        """In place."""
        values = np.frombuffer(memory, dtype)
        self._announce(_Step.SUM, len(values))
        self._comm.Allreduce(self._mpi.IN_PLACE, values)

    def reduce_scatter(self, memory: memoryview, cuts: list[int]) -> None:
        """Rank r gets only the sums from cuts[r] to cuts[r + 1]."""
        values = np.frombuffer(memory, np.uint64)
        own = values[cuts[self.rank] : cuts[self.rank + 1]]
        sums = np.empty_like(own)
        self._announce(_Step.REDUCE_SCATTER, len(values))
        self._comm.Reduce_scatter(values[: cuts[-1]], sums, np.diff(cuts).tolist())
        own[:] = sums

    def _steps_and_counts(self, step: _Step, count: int) -> Any:
        table = np.empty((self.size, 2), np.int64)
        self._comm.Allgather(np.array([step, count], np.int64), table)
        return table.T

    def _announce(self, step: _Step, count: int) -> Any:
        """Gives each rank's count. If it raises, it does so on every rank."""
        steps, counts = self._steps_and_counts(step, count)
        error = self._error_for(step, steps.tolist(), counts.tolist())
        if error is not None:
            self._has_ended = True
            raise error
        return counts

    def _error_for(self, step: _Step, steps: list[int], counts: list[int]) -> Error | None:
        if _Step.FAILURE in steps:
            rank = steps.index(_Step.FAILURE)
            code, message = self._comm.allgather(None)[rank]
            return from_status(code, f"on rank {rank}: {message}")
        if len(set(steps)) > 1 or (step != _Step.GATHER and len(set(counts)) > 1):
            return invalid("the ranks do different work. Each must call fit with the same keywords and kind of data")
        total = sum(counts) if step == _Step.GATHER else counts[0]
        if total > _MAX_COUNT:
            message = f"the ranks would exchange {total} values at once, and MPI takes {_MAX_COUNT}"
            return from_status("RESOURCE_EXHAUSTED", message)
        return None
