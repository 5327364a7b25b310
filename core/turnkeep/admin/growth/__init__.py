"""Raises the number of partitions of a deployment that serves.

    plan        stores the target, which is all that `turnkeep grow` writes, and switches the layout after each split
    listing     finds each partition's actors, while it still serves
    moving      copies a sealed partition to its children

Workers do the splits, one at a time, in turnkeep_workers/splitter.py. A partition's stage is in its heartbeats:

    listing     submit.lua lists each actor that gets an envelope, and a scan finds the others
    listed      its owner stops running rounds until its outbox and its held messages are gone
    sealed      it never changes again, and refuses every process that still routes to it

Its children have new hash tags. They are filled and opened, the parent's data is deleted, and the layout switches.
Shards crash alone, so each step is durable before the next begins, even under `--durability commit`.

Any process may die or freeze at any step. Whoever copies a sealed partition copies the same, so no lock is needed for
safety, and a child that is open refuses a late copy. No event moves, so none is delivered twice or out of order.
Children inherit the time of the parent's last round, so the wait is logged as an outage and credited.
"""
