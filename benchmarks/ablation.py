"""A plain encoder, MAF without the motion task, and full MAF, each trained for the same CPU time.

python -m benchmarks.ablation DATA --work DIR [--minutes 20] [--rows plain no-motion-task full] [--every-person N]

DATA is the `small` recipe's data folder. Each row is that recipe, shortened to fit, so a cheaper network takes more
steps. The budget is CPU time on one thread. A row that the work folder already holds is only scored.
"""

import argparse
import math
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.weights import report
from maf_core.weights import HUB_FILE
from maf_training.recipe import load_recipe
from maf_training.trainer import Trainer

ROWS = {
    "plain": ["loss.motion.weight=0", "model.adapter_queries=0", "model.motion_layers=0", "model.fusion_layers=0"],
    "no-motion-task": ["loss.motion.weight=0"],
    "full": [],
}
SHORT = [
    "pretrain.warmup_steps=30",
    "loss.motion.ramp_steps=40",
    "validation.held_out_people=0",
    "validation.datasets=[]",
]
PHASE_1_ENDS, DECAY_STARTS = 0.27, 0.52  # shares of the budget, as the recipe's are of its steps
OPEN_ENDED = 100_000  # steps


def train(settings: Sequence[str], data: Path, output: Path, budget_s: float) -> tuple[int, float]:
    """Both phases, with each stretch as long as its time allows. Returns the steps taken and their CPU seconds."""

    def go_on(until_s: float, first_steps: int, second_steps: int, decay_share: float = 0) -> tuple[int, float]:
        lengths = (
            f"pretrain.steps={first_steps}",
            f"finetune.steps={second_steps}",
            f"finetune.decay_share={decay_share}",
        )
        trainer = Trainer(load_recipe("small", [*settings, *lengths]), data, output)
        for _ in trainer.run(until_s - trainer.cpu_s, time.process_time):
            pass
        return trainer.step, trainer.cpu_s

    first, first_s = go_on(PHASE_1_ENDS * budget_s, OPEN_ENDED, OPEN_ENDED)
    held, held_s = go_on(DECAY_STARTS * budget_s, first, OPEN_ENDED)
    falling = max(round((budget_s - held_s) * (held - first) / (held_s - first_s)), 1)
    second = held - first + falling
    return go_on(math.inf, first, second, falling / second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--every-person", type=int, default=1, help="score on fewer of Market-1501's people")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    arguments.work.mkdir(parents=True, exist_ok=True)
    for row in arguments.rows:
        print(row, flush=True)
        weights = arguments.work / f"{row}.safetensors"
        if not weights.exists():
            with TemporaryDirectory(dir=arguments.work) as folder:
                steps, cpu_s = train([*SHORT, *ROWS[row]], arguments.data, Path(folder), 60 * arguments.minutes)
                (Path(folder) / HUB_FILE).replace(weights)
            print(f"{steps} steps in {cpu_s / 60:.1f} minutes", flush=True)
        report(arguments.data, weights, every_person=arguments.every_person)


if __name__ == "__main__":
    main()
