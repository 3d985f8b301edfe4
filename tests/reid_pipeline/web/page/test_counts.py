"""The Counts view agrees with its files and with `report`."""

import csv
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.reid_pipeline.analytics.walks import Walk, site, write_results
from tests.reid_pipeline.web.page.driving import downloaded, enter, settle

# One person half an hour before the clocks change, two half an hour after, and three an hour later.
WALKS = [
    Walk(10 * hour + number, "lobby", 3600 * hour - 1800, 3600 * hour - 1798)
    for hour in range(3)
    for number in range(1, hour + 2)
]


@pytest.mark.parametrize(
    ("day", "periods"),
    [
        ("2026-10-25", {("02:15", "02:45"): 1, ("02:15+01:00", "02:45+01:00"): 2, ("02:15", "03:00"): 3}),
        ("2026-03-29", {("01:15", "01:45"): 1, ("02:15", "02:45"): 2, ("00:00", "04:45"): 6}),
    ],
)
def test_the_page_its_files_and_report_agree_where_the_clocks_change(visit, serve, cli, tmp_path, day, periods):
    write_results(tmp_path, WALKS, site(timezone="Europe/Paris"), datetime.fromisoformat(f"{day}T01:00Z").timestamp())
    page = visit(serve(tmp_path), "counts")
    for (start, end), visitors in periods.items():
        enter(page, "From", f"{day} {start}")
        enter(page, "To", f"{day} {end}")
        settle(page)
        expect(page.locator("#visitors")).to_have_text(str(visitors))
        # What the fields then show means the same to the command as what was typed.
        shown = [page.get_by_label(label, exact=True).input_value() for label in ("From", "To")]
        saved = downloaded(page, page.get_by_text("Save report").click)
        for ends in (f"{day} {start}", f"{day} {end}"), shown:
            printed = cli("report", tmp_path, "-o", tmp_path / "a.html", "--from", ends[0], "--to", ends[1]).stdout
            assert page.locator("#period").inner_text() in " ".join(printed.split())
            assert (tmp_path / "a.html").read_text() == saved
        rows = csv.DictReader(downloaded(page, page.locator("[data-table=dwell] a").click).splitlines())
        assert next(rows)["visitors"] == str(visitors)


def test_time_with_no_footage_is_a_gap_and_not_nobody(visit, serve, tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 5), Walk(2, "lobby", 55, 60)], site(["lobby"]), origin_s=0)
    page = visit(serve(tmp_path), "counts")
    expect(page.locator("#gaps")).to_contain_text("No footage: lobby")
    expect(page.locator("rect.gap").first).to_be_visible()
    enter(page, "From", "0:20")
    enter(page, "To", "0:30")
    expect(page.locator("#period")).to_have_text("0:20 to 0:30")
    expect(page.locator(".empty h2")).to_have_text("No footage")
