"""The pictures that go with an evaluation."""

from pathlib import Path

import numpy as np

from eyeline.display.drawing import save_picture
from eyeline.display.feature_plot import LEAST_POINTS, draw_features
from eyeline.display.gallery import COLUMNS, draw_gallery
from eyeline.errors import EyelineError
from eyeline.workflows.answering import answer
from eyeline.workflows.evaluating import PLOTTED_ROWS, Evaluation

GALLERY_ROWS = 4


def save_gallery(evaluation: Evaluation, path: Path) -> None:
    """Show labels evenly spaced from the smallest error to the largest, so that it cannot flatter."""
    answers = evaluation.answers
    ranked = np.argsort(answers.errors_deg)[: answers.answered.sum()]
    if not len(ranked):
        raise EyelineError("nobody was found, so there is nothing to draw")
    rows = ranked[np.unique(np.linspace(0, len(ranked) - 1, COLUMNS * GALLERY_ROWS).round().astype(int))]
    examples = (clip.examples[place] for clip, place in map(answers.places.__getitem__, rows))
    save_picture(draw_gallery(list(zip(examples, answers.truth[rows], answers.gazes[rows], strict=True))), path)


def save_feature_plot(evaluation: Evaluation, before: Path | None, path: Path) -> None:
    """With `before`, that model's features are drawn beside those of the one evaluated."""
    rows = list(evaluation.answers.features)
    if len(rows) < LEAST_POINTS:
        raise EyelineError(f"a plot of the features needs at least {LEAST_POINTS} labels with an answer")
    models = {"features": evaluation.answers}
    if before:
        models = {"before": answer(evaluation.clips, before, features=PLOTTED_ROWS), "after": evaluation.answers}
    panels = {
        f"{name}: mean error {np.nanmean(answers.errors_deg):.1f}°": np.stack([answers.features[row] for row in rows])
        for name, answers in models.items()
    }
    save_picture(draw_features(panels, evaluation.answers.truth[rows]), path)
