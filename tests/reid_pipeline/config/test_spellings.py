import pytest

from reid_pipeline.config.spellings import parse_time


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T20:30",
        "2026/03/14 20:30",
        "2026/3/14 20:30:00",
        "2026.03.14 20.30",
        "2026-03-14 20.30",
        "2026-03-14_20-30-00",
        "20260314203000",
        "14 March 2026 20:30",
        "14-Mar-2026 20h30",
        "Saturday, March 14th, 2026 at 8:30\u202fp.m.",
        "8:30pm on 14 Mar 2026",
        "14.03.2026, 20:30",
        "3/14/2026 8:30 PM",
        "3/14/26 8:30 PM",
        "Sat Mar 14 20:30:00 2026",
        " 2026-03-14  20:30 ",
    ],
)
def test_a_time_is_read_as_people_type_it(text):
    assert str(parse_time(text)) == "2026-03-14 20:30:00"


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("14 March 2026", "2026-03-14 00:00:00"),
        ("2026/03/01 8am", "2026-03-01 08:00:00"),
        ("2026-03-14 08:00 GMT+1", "2026-03-14 08:00:00+01:00"),
        ("2026/03/14 08:00:00 -0500", "2026-03-14 08:00:00-05:00"),
        ("2026-03-14 08:00 -05:00", "2026-03-14 08:00:00-05:00"),
        ("14 July 2026 08:00 CEST", "2026-07-14 08:00:00+02:00"),
        ("1773495000", "2026-03-14 13:30:00+00:00"),
        ("1773495000250", "2026-03-14 13:30:00.250000+00:00"),
        ("Sat Mar 14 08:00:00 PM CET 2026", "2026-03-14 20:00:00+01:00"),
    ],
)
def test_a_zone_counts_and_a_day_begins_at_midnight(text, time):
    assert str(parse_time(text)) == time


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/03/2026 08:00", "could be 3 January 2026 or 1 March 2026"),
        ("14/03/26", "could be"),
        ("2026-03-14 08:00 CST", "several zones"),
        *((text, "not a date") for text in ("08:00", "14 March", "2026-03-14 25:00", "2026-03-14 08:00 or so", "")),
    ],
)
def test_nothing_is_guessed_or_left_over(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)
