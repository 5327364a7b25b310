"""The tables of ladders and tournaments, in SQLite and PostgreSQL."""

import secrets

from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_rows import COUNTED, LADDER_LOGS


async def test_rows_are_replaced_found_and_paged_within_their_namespace(database):
    archive, ours, theirs = Archive(database.url), secrets.token_hex(4), secrets.token_hex(4)
    await archive.prepare()
    rows = [("chess", season, 2**40 + number, f"é{number}") for season in (1, 2) for number in range(300)]

    def store(run):
        LADDER_LOGS.put(run, ours, [(*rows[0][:3], "replaced"), ("go", 1, 0, "another ladder")])
        LADDER_LOGS.put(run, ours, rows)
        LADDER_LOGS.put(run, theirs, [("chess", 3, 0, "another cluster")])
        for _ in range(2):
            COUNTED.put(run, ours, [("chess", "m1")])

    await archive.transact(store, writes=True)
    assert [row async for page in LADDER_LOGS.pages(archive, ours, ("chess",)) for row in page] == rows
    assert await LADDER_LOGS.get(archive, ours, ("chess", 2), [2**40, 7]) == [rows[300]]
    assert await COUNTED.get(archive, ours, ("chess",), ["m1", "m2"]) == [("chess", "m1")]
