"""The UAGE paper's experiments. Finished models are kept, so the tables share them and a stopped run goes on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from eyeline.datasets.clips import Clip, DataSet
from eyeline.datasets.gafa import SCENES, Gafa
from eyeline.datasets.gaze360 import Gaze360
from eyeline.datasets.opening import Progress, Reading, open_dataset, quietly
from eyeline.datasets.splits import Split
from eyeline.errors import EyelineError
from eyeline.io.csv_dialect import write_rows
from eyeline.io.model_directory import CONFIG, Ablation
from eyeline.learning import published
from eyeline.learning.adapt import Method, Plan, adapt_to, prepare
from eyeline.learning.fitting import Hardware
from eyeline.learning.run_directory import reserve_run_directory
from eyeline.learning.train import Recipe, train
from eyeline.utils.files import reserve_outputs, write_atomically
from eyeline.workflows.answering import answer
from eyeline.workflows.evaluating import MODEL, SIDES, Evaluation, score, test_clips

TableName = Literal["table1", "table2", "table3"]
ROWS: dict[str, Ablation | None] = {
    "No Pose": "no-pose",
    "No CVAE": "no-cvae",
    "No Head": "no-head",
    "No Body": "no-body",
    "UAGE": None,
}
LEARNING_RATE, TARGET_FRACTION = 1e-4, 0.1


@dataclass(frozen=True)
class Table:
    columns: list[str]
    measured: dict[str, list[str]]
    quoted: dict[str, str]

    def rows(self) -> list[list[str]]:
        quoted = [[name, "quoted", *cells.split()] for name, cells in self.quoted.items()]
        measured = [[name, "measured", *cells] for name, cells in self.measured.items()]
        return [["Method", "Source", *self.columns], *quoted, *measured]


@dataclass(frozen=True)
class Budget:
    steps: int
    adapt_steps: int
    batch_frames: int
    seed: int


class Experiments:
    def __init__(
        self,
        gafa: Path,
        gaze360: Path | None,
        output: Path,
        budget: Budget,
        hardware: Hardware,
        reading: Reading,
        progress: Progress = quietly,
    ) -> None:
        self._paths, self._output, self._budget = {"GAFA": gafa, "Gaze360": gaze360}, output, budget
        self._hardware, self._reading, self._progress = hardware, reading, progress
        self._tests: dict[str, tuple[DataSet, list[Clip]]] = {}

    def table(self, name: TableName) -> Table:
        """Run what the table needs, and write it as CSV."""
        for data in ["GAFA"] if name == "table1" else self._paths:  # fail now, and not after a day of training
            self._test(data)
        settings_path = self._output / "settings.txt"
        table_path = self._output / f"{name}.csv"
        settings = repr((self._budget, self._reading, self._path("GAFA").resolve())).encode()
        if settings_path.exists() and settings_path.read_bytes() != settings:
            raise EyelineError(f"{self._output} holds models made with other options; give another directory")
        outputs = [settings_path, table_path]
        with reserve_outputs(outputs, overwrite=settings_path.exists(), advice="give another directory"):
            with write_atomically(settings_path) as temporary:
                temporary.write_bytes(settings)
            table = {"table1": self._within, "table2": self._across, "table3": self._ablations}[name]()
            write_rows(table_path, table.rows())
        return table

    def _within(self) -> Table:
        result = self._evaluate(self._source(None), "GAFA")
        measured = {
            "UAGE" if method == MODEL else method: [
                *(scenes[name].cell if name in scenes else "-/-" for name in SCENES.values()),
                *_sides(result, method),
            ]
            for method, scenes in result.scenes.items()
        }
        return Table([*SCENES.values(), *SIDES], measured, published.TABLE_1)

    def _across(self) -> Table:
        models = {
            "UAGE w/o GCDA": self._source(None),
            "Direct fine-tune": self._adapted(None, "finetune"),
            # The control for GCDA: the same batches and augmentation, without the contrastive loss.
            "Augmented fine-tune": self._adapted(None, "augmented"),
            "UAGE": self._adapted(None, "gcda"),
        }
        measured = {name: _sides(self._evaluate(model, "Gaze360")) for name, model in models.items()}
        return Table([*SIDES], measured, published.TABLE_2)

    def _ablations(self) -> Table:
        measured = {
            name: _sides(self._evaluate(self._source(ablation), "GAFA"))
            + _sides(self._evaluate(self._adapted(ablation, "gcda"), "Gaze360"))
            for name, ablation in ROWS.items()
        }
        return Table([f"{data} {side.lower()}" for data in self._paths for side in SIDES], measured, published.TABLE_3)

    def _source(self, ablation: Ablation | None) -> Path:
        folder, budget = self._output / (ablation or "uage"), self._budget
        if not (folder / CONFIG).exists():
            recipe = Recipe("paper", budget.steps, budget.batch_frames, LEARNING_RATE, budget.seed, ablation=ablation)
            train([self._path("GAFA")], folder, recipe, self._hardware, self._reading, self._progress)
        return folder

    def _adapted(self, ablation: Ablation | None, method: Method) -> Path:
        folder = self._output / f"{ablation or 'uage'}-{method}"
        if not (folder / CONFIG).exists():
            plan = replace(self._plan, model=self._source(ablation), method=method)
            with reserve_run_directory(folder, plan):
                adapt_to(self._few_labels, folder, plan, self._hardware, plan, keep_worse=True)
        return folder

    @property
    def _plan(self) -> Plan:
        budget = self._budget
        return Plan(
            fraction=TARGET_FRACTION,
            steps=budget.adapt_steps,
            batch_frames=budget.batch_frames,
            learning_rate=LEARNING_RATE,
            seed=budget.seed,
        )

    @cached_property
    def _few_labels(self) -> Split:
        return prepare(self._path("Gaze360"), self._plan, self._reading, self._progress)

    def _path(self, data: str) -> Path:
        if (path := self._paths[data]) is None:
            raise EyelineError(f"this table needs --{data.lower()}")
        return path

    def _test(self, data: str) -> tuple[DataSet, list[Clip]]:
        if data not in self._tests:
            dataset = open_dataset(path := self._path(data), self._reading)
            if not isinstance(dataset, Gafa if data == "GAFA" else Gaze360):
                raise EyelineError(f"{path} does not hold {data}")
            self._tests[data] = dataset, test_clips(dataset, path, progress=self._progress)
        return self._tests[data]

    def _evaluate(self, model: Path, data: str) -> Evaluation:
        dataset, clips = self._test(data)
        z_seed = None if model.name.startswith("no-cvae") else self._budget.seed
        return score(answer(clips, model, z_seed, progress=self._progress), clips, dataset)


def _sides(result: Evaluation, method: str = MODEL) -> list[str]:
    return [each.cell for each in result.sides[method].values()]
