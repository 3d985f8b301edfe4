import pytest
import yaml

from reid_pipeline.config.withholding import withheld

SECRET = "hunter22"


@pytest.mark.parametrize(
    "line",
    [
        "source: rtsp://me:hunter22@cam/a",
        "source: rtsps://recorder:7441/Ab3dEf9hhunter22",
        "source: 'rtsp://me:a#b/hunter22@cam/a'  # once more: a#b/hunter22",
        "source: rtsp://hunter22@cam/a",
        "source: http://cam/a?channel=1&k=hunter22",
        "source: rtsp://cam/user=me_password=hunter22_channel=1",
        "source: rtsp://me:${PASSWORD}@cam/a?key=hunter22",
        "source: rtsp:/me:hunter22@cam/a",
        "source: >-\n  rtsp://me:hunter22@cam/a",
        "cameras: [{source: &one 'rtsp://me:hunter22@cam/a'}, {source: *one}]",
        "store: redis://:hunter22@host/0",
        "sinks: [{webhook: https://hooks/T1/hunter22}, {mqtt: 'mqtt://me:hunter22@host'}]",
        "sinks:\n- webhook: ${HOOK}\n  secret: hunter22",
        "# source: rtsp://me:hunter22@cam/a",
        "#  - webhook: https://hooks/T1/hunter22",
        "# secret: hunter22",
        "id: a  # the camera's Password is hunter22",
        "# the password for the camera by the door hunter22",
        "# login admin / hunter22",
        "# me:hunter22@cam",
    ],
)
def test_a_password_is_withheld_and_the_rest_still_loads(line):
    shown = withheld(f"{line}\nspeed: fast  # for now\n")
    assert SECRET not in shown.text and (shown.variables or shown.comments)
    assert shown.text.splitlines()[line.count("\n") + 1] == "speed: fast  # for now"
    assert yaml.safe_load(shown.text)["speed"] == "fast"
    for name, number in shown.variables.items():
        assert f'"${{{name}}}"' in shown.text.splitlines()[number - 1]


def test_what_holds_no_password_stays_as_typed():
    text = """\
cameras:  # people pass the till here; or, live: rtsp://...
  - source: rtsp://me:${PASSWORD}@cam/realmonitor?channel=1&subtype=0
    playback: https://recorder/play?camera={camera}&from={start_s}
    start: 2026-03-01 08:00:00
    zones: {secret door: [[0, 0], [9, 0], [9, 9]]}
  - source: ${HALL}  # that keeps its password out of this file
rules: [{name: "desk #2 login queue", zone: a}]
# store: redis://:${REDIS_PASSWORD}@host/0
#   secret: ${KEY}
sinks: [{mqtt: "mqtt://localhost:1883"}, {webhook: "${HOOK}", secret: "${KEY}"}]
"""
    assert withheld(text).text == text


def test_two_values_on_one_line_get_two_variables():
    assert len(withheld("cameras: [{source: 'rtsp://a:b@c'}, {source: 'rtsp://d:e@f'}]").variables) == 2
