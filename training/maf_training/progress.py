"""Watching a run: a progress bar, and curves for TensorBoard."""

import time

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from torch.utils.tensorboard import SummaryWriter

from maf_training.adaptation import Adaptation
from maf_training.trainer import Trainer
from maf_training.verdict import Verdict

CURVES_FOLDER = "curves"


def train_with_progress(trainer: Trainer, budget_s: float) -> None:
    """Of several processes, only the first shows anything."""
    reports = trainer.run(budget_s)
    if not trainer.accelerator.is_main_process:
        for _ in reports:
            pass
        return
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[loss]}")
    console = Console(markup=False, highlight=False, soft_wrap=True)
    # A killed run has drawn curves past its last save. The purge drops them.
    curves = SummaryWriter(str(trainer.output / CURVES_FOLDER), purge_step=trainer.step + 1)
    with curves, Progress(*columns, console=console, speed_estimate_period=600) as bar:
        task = bar.add_task("training", total=len(trainer.curriculum), completed=trainer.step, loss="")
        for report in reports:
            for name, value in report.figures.items():
                curves.add_scalar(name, value, report.step)
            loss = f"loss {report.figures['loss/total']:.2f}"
            bar.update(task, completed=report.step, loss=loss)
            scores = [
                f"{name.removeprefix('validation/')} {100 * value:.1f}"
                for name, value in report.figures.items()
                if name.startswith("validation/")
            ]
            # A log file shows no bar, so it gets a line at each save.
            if scores or (not console.is_terminal and report.step % trainer.recipe.save_every_steps == 0):
                console.print(", ".join([f"step {report.step}", loss, *scores]))


def adapt_with_progress(adaptation: Adaptation, budget_s: float) -> Verdict:
    console, started = Console(stderr=True), time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("adapting", total=budget_s)
        return adaptation.run(budget_s, on_step=lambda: bar.update(task, completed=time.monotonic() - started))
