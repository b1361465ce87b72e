"""The page of calibration dots, served to this machine alone, and when each dot was shown."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from eyeline.display.page import inline_page
from eyeline.display.serving import HTML, Answer, serve

GRID = [(across, down) for down in (0.08, 0.5, 0.92) for across in (0.06, 0.5, 0.94)]
ROUNDS = [[GRID[index] for index in np.random.default_rng(seed).permutation(len(GRID))] for seed in (1, 2)]
"""Shares of the screen, in an order that cannot be foreseen."""
DOT_S = 2.0


@dataclass
class Showing:
    url: str = ""
    done: threading.Event = field(default_factory=threading.Event)
    spans: dict[tuple[int, int], list[float]] = field(default_factory=dict)
    """By round and place in it, when the dot came and went by `time.monotonic`. A repeat replaces it."""

    def note(self, words: list[str]) -> bool:
        """Return whether the page's message made sense."""
        now_s, dots = time.monotonic(), {("dot", str(r), str(i)): (r, i) for r in (0, 1) for i in range(len(GRID))}
        if not ((dot := dots.get(tuple(words))) or words in (["pause"], ["done"])):  # type: ignore[arg-type]
            return False
        for span in self.spans.values():
            span[1] = min(span[1], now_s)
        if dot:
            self.spans[dot] = [now_s, np.inf]
        if words == ["done"]:
            self.done.set()
        return True


@contextmanager
def serve_dots() -> Iterator[Showing]:
    showing, page = Showing(), inline_page("dots", {"rounds": ROUNDS, "dotSeconds": DOT_S}).encode()

    def answer(method: str, path: list[str]) -> Answer:
        if method == "POST":
            return (HTML, []) if showing.note(path) else None
        return None if path else (HTML, [page])

    with serve(answer) as showing.url:
        yield showing
