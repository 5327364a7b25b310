"""Which pages of the heap are offered to the kernel, and when."""

import asyncio
import ctypes
from types import SimpleNamespace

import pytest

from turnkeep.process import huge_pages
from turnkeep.process.tasks import running

PAGE = 2 * 2**20


@pytest.fixture
def offered(monkeypatch, tmp_path):
    addresses = []
    libc = SimpleNamespace(madvise=lambda address, _length, _advice: addresses.append(address.value))
    monkeypatch.setattr(ctypes, "CDLL", lambda _name: libc)
    monkeypatch.setattr(huge_pages, "_SETTING", tmp_path / "enabled")
    for name in ("_LEAST_BYTES", "_CHECK_EVERY_S", "_PAUSE_S"):
        monkeypatch.setattr(huge_pages, name, 0)
    return addresses


async def test_the_whole_pages_of_a_large_heap_are_offered(offered):
    huge_pages._SETTING.write_text("always [madvise] never\n")
    heap = ctypes.create_string_buffer(2 * PAGE)
    whole_page = -(-ctypes.addressof(heap) // PAGE) * PAGE

    async with asyncio.timeout(30), running(huge_pages.keep_heap_in_huge_pages()):
        while whole_page not in offered:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    assert all(address % PAGE == 0 for address in offered)


@pytest.mark.parametrize("setting", ["always madvise [never]\n", None])
async def test_nothing_is_offered_where_huge_pages_are_off_or_missing(offered, setting):
    if setting:
        huge_pages._SETTING.write_text(setting)
    async with asyncio.timeout(30):
        await huge_pages.keep_heap_in_huge_pages()
    assert offered == []
