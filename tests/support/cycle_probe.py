"""Given to a server as a game. At each SIGUSR1, it logs the garbage that has been in cycles since the last one."""

import gc
import json
import os
import signal
from collections import Counter
from dataclasses import dataclass

from turnkeep.game import Game


def report(_signal, _frame):
    # From now on, every collection keeps what it finds in `gc.garbage`.
    gc.set_debug(gc.DEBUG_SAVEALL)
    gc.unfreeze()
    gc.collect()
    kinds = Counter(map(name_of, gc.garbage[reported[0] :]))
    reported[0] = len(gc.garbage)
    os.write(1, f"\nin cycles: {json.dumps(kinds)}\n".encode())


def name_of(garbage):
    kind = type(garbage).__qualname__
    return f"frame of {garbage.f_code.co_qualname}" if kind == "frame" else kind


reported = [0]
signal.signal(signal.SIGUSR1, report)


@dataclass
class Empty:
    pass


game = Game("probe", state=Empty, seats=1)
game.view(lambda _state, _table: {})
