"""Keeps memory allocated while the GPU may use it, where its framework would not."""

import builtins as _py
import collections as _collections
import ctypes as _ctypes
import gc as _gc
import threading as _threading
import typing as _typing

from driver import _call_driver, _system_library
from frameworks import _Event

_Held: _typing.TypeAlias = _py.list[_py.object]

_CAPTURE_MODE_RELAXED = 2
_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1
_GRAPH_USER_OBJECT_MOVE = 1
# No C library for Linux has a larger sem_t.
_SEMAPHORE_BYTES = 128


class _GraphLifetime:
    """Learns when a graph and every executable made from it are gone.

    CUDA reports that on a thread of its own, even while Python shuts down. So it is given no Python
    function to call, but the C library's sem_post.
    """

    def __init__(self, graph: _ctypes.c_void_p) -> None:
        self.held: _Held = []
        self.libc = libc = _system_library(None)
        libc.malloc.restype = _ctypes.c_void_p
        self.semaphore = _ctypes.c_void_p(libc.malloc(_ctypes.c_size_t(_SEMAPHORE_BYTES)))
        libc.sem_init(self.semaphore, 0, 0)
        token, flags = _ctypes.c_void_p(), _USER_OBJECT_NO_DESTRUCTOR_SYNC
        created = _ctypes.byref(token)
        _call_driver("cuUserObjectCreate", created, self.semaphore, libc.sem_post, 1, flags)
        _call_driver("cuGraphRetainUserObject", graph, token, 1, _GRAPH_USER_OBJECT_MOVE)

    def has_ended(self) -> _py.bool:
        """Tells whether the graph is gone. It must not be called again after returning True."""
        if self.libc.sem_trywait(self.semaphore):
            return False
        self.libc.free(self.semaphore)
        return True


class _Keeper:
    """Holds objects until a stream has passed an event, or until a graph is destroyed."""

    def __init__(self) -> None:
        self.queued: _py.dict[_py.int, _collections.deque[_py.tuple[_Event, _Held]]] = {}
        self.graphs: _py.dict[_py.int, _GraphLifetime] = {}
        self.lock = _threading.Lock()

    def hold_until(self, event: _Event, stream: _py.int, held: _Held) -> None:
        with self.lock:
            self.queued.setdefault(stream, _collections.deque()).append((event, held))
            self.watch_collections()

    def hold_for_graph(self, stream: _py.int, held: _Held) -> None:
        """Keeps `held` alive as long as the graph that `stream` is capturing."""
        status, capture, graph = _ctypes.c_int(), _ctypes.c_uint64(), _ctypes.c_void_p()
        found = _py.map(_ctypes.byref, (status, capture, graph))
        _call_driver("cuStreamGetCaptureInfo_v2", _ctypes.c_void_p(stream), *found, None, None)
        if capture.value not in self.graphs:
            self.release()
        with self.lock:
            if capture.value not in self.graphs:
                self.graphs[capture.value] = _GraphLifetime(graph)
            self.graphs[capture.value].held += held
            self.watch_collections()

    def watch_collections(self) -> None:
        """CuPy collects garbage before it gives up on an allocation. The callback also keeps this
        object alive when the module is reloaded."""
        if self.after_collection not in _gc.callbacks:
            _gc.callbacks.append(self.after_collection)

    def after_collection(self, phase: _py.str, details: _py.dict[_py.str, _py.int]) -> None:
        if phase == "stop" and details["generation"] == 2:
            self.release()

    def release(self, wait: _py.bool = False) -> None:
        """Drops what the GPU has finished with. With `wait`, that is all but what graphs hold."""
        # A collection can start in a thread that has the lock.
        if not self.lock.acquire(blocking=wait):
            return
        # Finalizers may call kernels, so these are dropped only after the lock.
        finished: _Held = []
        try:
            for capture in [it for it, graph in self.graphs.items() if graph.has_ended()]:
                finished.append(self.graphs.pop(capture))
            if self.queued:
                self.take_passed(finished, wait)
        finally:
            self.lock.release()

    def take_passed(self, finished: _Held, wait: _py.bool) -> None:
        # In any other mode, asking about an event would spoil a capture that is under way.
        mode = _ctypes.byref(_ctypes.c_int(_CAPTURE_MODE_RELAXED))
        _call_driver("cuThreadExchangeStreamCaptureMode", mode)
        try:
            for stream, calls in [*self.queued.items()]:
                while calls and calls[0][0](wait):
                    finished.append(calls.popleft())
                if not calls:
                    del self.queued[stream]
        finally:
            _call_driver("cuThreadExchangeStreamCaptureMode", mode)


_KEEPER = _Keeper()
