"""Accuracy, end to end with no boxes supplied: python benchmarks/accuracy.py [NAME...] [--model DIR]."""

import argparse
from functools import cached_property, partial
from pathlib import Path

import attention
import comings
import depth
import identity
import real
import rendered
from studio import Studio

import eyeline

BENCHMARKS = {
    run.__name__: run for module in (real, rendered, depth, identity, attention, comings) for run in module.BENCHMARKS
}
SHARED = Path(__file__).parents[2] / "shared"


class Bench:
    def __init__(self, data, assets, model=None, work=None):
        self.data, self.assets, self.model, self.work = data, assets, model, work
        self.track, self.tracker = (partial(run, model=model, names=False) for run in (eyeline.track, eyeline.Tracker))

    @cached_property
    def studio(self):
        return Studio(self.assets)


def main(description=__doc__, benchmarks=BENCHMARKS):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benchmarks))
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--assets", type=Path, default=SHARED / "render/assets")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks"), help="keeps rendered and looped videos")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data, options.assets, options.model, options.work)
    print("| Data | Figure | Measured | Target |\n|---|---|---|---|")
    for name in options.names or benchmarks:
        for row in benchmarks[name](bench):
            print("|", " | ".join(map(str, (name, *row))), "|", flush=True)


if __name__ == "__main__":
    main()
