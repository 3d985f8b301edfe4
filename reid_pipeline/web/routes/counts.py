"""Counts, as JSON, CSV and charts."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse

from reid_pipeline.analytics import report
from reid_pipeline.analytics.counts import Counts, count
from reid_pipeline.analytics.tables import Table, as_csv, file_name
from reid_pipeline.web.context import Served, When

router = APIRouter(tags=["Counts"])


@router.get("/counts")
def get_counts(served: Served, period: When) -> Counts:
    """Visitors, occupancy, dwell, crossings, flows and heat maps, without staff. A step with no footage is null."""
    with served.reading() as reader:
        return count(reader, period)


@router.get("/counts/{table}.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def get_table(served: Served, period: When, table: Table) -> Response:
    """One table of the counts: `dwell`, `occupancy`, `lines`, `flows` or `zone_flows`."""
    counts, zone = get_counts(served, period), served.config.timezone
    headers = _download(f"{file_name(counts, table, zone)}.csv")
    return Response(as_csv(counts, table, zone), media_type="text/csv", headers=headers)


@router.get("/counts/report.html", response_class=HTMLResponse)
def get_report(served: Served, period: When) -> HTMLResponse:
    """The file that `reid-pipeline report` writes."""
    html = report.report(get_counts(served, period), served.config, served.folder.resolve().name)
    return HTMLResponse(html, headers=_download("report.html"))


# These two are parts of the page, and not of the API.
@router.get("/page/charts.html", include_in_schema=False)
def get_charts(served: Served, period: When) -> HTMLResponse:
    return HTMLResponse(report.charts(get_counts(served, period), served.config))


@router.get("/page/charts.css", include_in_schema=False)
def get_style() -> FileResponse:
    return FileResponse(report.TEMPLATES / "charts.css")


def _download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
