"""What each of MAF's parts adds: the `small` recipe, shortened, with one part after another left out.

python -m benchmarks.ablation DATA --work DIR [--steps 1000] [--rows ROW...] [--set KEY=VALUE]... [--every-person N]

DATA is the data folder of `benchmarks.weights`. Each row has a folder of its own, and goes on from what it holds.
"""

import argparse
import math
from pathlib import Path

from benchmarks.weights import report
from maf_training.progress import train_with_progress
from maf_training.recipe import load_recipe
from maf_training.trainer import Trainer

ROWS = {
    "plain": ["loss.motion.weight=0", "model.adapter_queries=0", "model.motion_layers=0", "model.fusion_layers=0"],
    "no-motion": ["loss.motion.weight=0", "model.motion_layers=0"],
    "no-motion-task": ["loss.motion.weight=0", "model.fusion_reads_motion=true"],
    "full": ["model.fusion_reads_motion=true"],
}
PHASE_1_SHARE = 0.15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=1000, help="of each row, over both phases")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="changes every row")
    parser.add_argument("--every-person", type=int, default=1, help="score on fewer of Market-1501's people")
    arguments = parser.parse_args()
    first = round(PHASE_1_SHARE * arguments.steps)
    short = [f"pretrain.steps={first}", f"finetune.steps={arguments.steps - first}", "validation.datasets=[]"]
    for row in arguments.rows:
        recipe = load_recipe("small", [*short, *ROWS[row], *arguments.set])
        trainer = Trainer(recipe, arguments.data, arguments.work / row)
        train_with_progress(trainer, math.inf)
        print(f"{row}: {trainer.step} steps in {trainer.cpu_s / 60:.1f} CPU minutes", flush=True)
        report(arguments.data, trainer.output, arguments.every_person)


if __name__ == "__main__":
    main()
