"""The `reid-pipeline` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import typer

from reid_pipeline.cli import (
    bench,
    check,
    demo,
    evaluate,
    export,
    forget,
    init,
    learn,
    prepare,
    report,
    run,
    search,
    serve,
    survey,
)
from reid_pipeline.cli.console import explains_errors

app = typer.Typer(
    help="One id per person across all of a site's cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(run.run, run.batch, run.relink, survey.survey),
    *(serve.serve, search.search, report.report, export.export, forget.forget),
    *(learn.export_dataset, learn.reembed),
    *(check.check, prepare.prepare, init.init, evaluate.evaluate, bench.bench, demo.demo),
):
    app.command()(explains_errors(command))
