"""Phase 2 on a site's own tracks, within a time budget, between two tests on held-back people."""

import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from maf_core import Embedder, InputError
from maf_core.weights import HUB_FILE, find_weights
from maf_training.datasets import read_dataset
from maf_training.datasets.types import Dataset
from maf_training.recipe import load_recipe
from maf_training.trainer import Trainer
from maf_training.verdict import Verdict, hold_back, judge

VERDICT_FILE = "verdict.json"
VERDICT_VERSION = 1
SITE = "site"  # the recipes' one dataset


class Adaptation:
    """Opening one checks the inputs. `run` then does the work."""

    def __init__(
        self,
        dataset: Path,
        output: Path,
        weights: str | None = None,
        overrides: Sequence[str] = (),
        *,
        from_encoder: bool = False,
    ) -> None:
        self._old, self._output, self.steps = find_weights(weights), output, 0
        start = [f"model={self._old.config.model_dump_json()}", f"start_from={self._old.path.absolute()}"]
        name, first = ("own-tracks", []) if from_encoder else ("adapt", start)
        self._recipe = load_recipe(name, [*first, "validation.held_out_people=0", *overrides])
        if list(self._recipe.datasets) != [SITE] or self._recipe.validation.datasets:
            raise InputError("--set: `maf adapt` reads DATASET alone; use `maf train` for other datasets")
        if (output / HUB_FILE).exists():
            raise InputError(f"{output}: holds weights already, and they stay; give another --output")
        site = read_dataset("folder", dataset)
        self.is_model_labelled = site.is_model_labelled
        self._split = hold_back(site.train, str(dataset))
        output.mkdir(parents=True, exist_ok=True)
        if not os.access(output, os.W_OK):
            raise InputError(f"{output}: cannot be written to; give another --output")

    def run(
        self, budget_s: float, clock: Callable[[], float] = time.monotonic, on_step: Callable[[], None] = lambda: None
    ) -> Verdict:
        """The weights appear only with their verdict. However short the budget, both tests and one step are made."""
        started = clock()
        old = self._split.precisions(Embedder(self._old.path).embed_tracklets)
        test_s = clock() - started
        with TemporaryDirectory(prefix=".training-", dir=self._output) as folder:
            trainer = Trainer(self._recipe, {SITE: Dataset(SITE, self._split.train, [])}, Path(folder))
            for _ in trainer.run(started + budget_s - test_s - clock(), clock):
                on_step()
            self.steps, new = trainer.step, find_weights(Path(folder))
            verdict = judge(old, self._split.precisions(Embedder(new.path).embed_tracklets))
            record = {
                "version": VERDICT_VERSION,
                "old_weights": self._old.fingerprint,
                "new_weights": new.fingerprint,
                "model_labelled": self.is_model_labelled,
                "steps": self.steps,
                **asdict(verdict),
            }
            (self._output / VERDICT_FILE).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
            new.path.replace(self._output / HUB_FILE)
        return verdict
