"""Moves a large heap into huge pages, on Linux 6.1 or later.

Among many thousands of matches, each object that a move touches is on a page whose address the CPU has forgotten. Linux
would use huge pages by itself only if it is set to `always`, and then it converts under 2 MB a second.
"""

import asyncio
import contextlib
import ctypes
from collections.abc import Iterator
from pathlib import Path

import psutil

_SETTING = Path("/sys/kernel/mm/transparent_hugepage/enabled")
_MADV_COLLAPSE = 25
_PAGE_BYTES = 2 * 2**20
# A smaller heap gains nothing.
_LEAST_BYTES = 300 * 2**20
_GROWTH = 1.1
_CHECK_EVERY_S = 5
# The event loop waits while a page that it needs is being copied.
_PAUSE_S = 0.002


async def keep_heap_in_huge_pages() -> None:
    # The kernel may lack these files, or a sandbox may hide them.
    with contextlib.suppress(OSError, psutil.Error):
        due_bytes = _LEAST_BYTES
        while _is_allowed():
            await asyncio.sleep(_CHECK_EVERY_S)
            if (used_bytes := psutil.Process().memory_info().rss) >= due_bytes:
                due_bytes = round(used_bytes * _GROWTH)
                await _collapse_heap()


def _is_allowed() -> bool:
    """MADV_COLLAPSE would override an operator's `never`."""
    return "[never]" not in _SETTING.read_text()


async def _collapse_heap() -> None:
    madvise = ctypes.CDLL(None).madvise
    for address in _heap_pages():
        # If it fails, as for a page that has been freed since, nothing changes.
        await asyncio.to_thread(madvise, ctypes.c_void_p(address), ctypes.c_size_t(_PAGE_BYTES), _MADV_COLLAPSE)
        await asyncio.sleep(_PAUSE_S)


def _heap_pages() -> Iterator[int]:
    for span, permissions, _, _, inode, *_ in map(bytes.split, Path("/proc/self/maps").read_bytes().splitlines()):
        if permissions == b"rw-p" and inode == b"0":
            start, end = (int(address, 16) for address in span.split(b"-"))
            yield from range(start + -start % _PAGE_BYTES, end - _PAGE_BYTES + 1, _PAGE_BYTES)
