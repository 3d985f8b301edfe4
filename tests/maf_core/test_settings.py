import pytest
from pydantic import PositiveInt

from maf_core import InputError
from maf_core.settings import Section, load_settings


class Door(Section):
    name: str
    width: PositiveInt = 1


class House(Section):
    doors: tuple[Door, ...]
    gate: Door | None = None


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (path := tmp_path / "house.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_settings(House, path, overrides)

    return load


def test_names_stay_as_typed(load):
    assert [door.name for door in load("doors: [{name: 010}, {name: no}]").doors] == ["010", "no"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_like_a_clean_one(load, encoding):
    text = "doors:\n- name: entrée\n  width: 2\n"
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text)


def test_a_file_pasted_from_a_web_page_is_like_a_clean_one(load):
    pasted = "```yaml\ndoors:\n\xa0\xa0-\xa0name:\xa0a\xa0b\n\xa0\xa0\xa0\xa0width\xa0: 2\n```\n"
    assert load(pasted) == House(doors=[Door(name="a\xa0b", width=2)])


def test_overrides_reach_into_lists_and_make_sections(load):
    house = load("doors: [{name: a}]", "doors.0.width=3", "gate.name=x=y")
    assert house == House(doors=[Door(name="a", width=3)], gate=Door(name="x=y"))


def test_overrides_take_lists_and_null(load):
    house = load("doors: []\ngate: {name: a}", "doors=[{name: b}]", "gate=null")
    assert house == House(doors=[Door(name="b")])


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        ("doors: [{nmae: a}]", [], 'house.yaml: doors[0].nmae: unknown key; did you mean "name"?'),
        ("doors: []\nroof: 1", [], "roof: unknown key; use doors, gate"),
        ("gate: null", [], "doors: missing"),
        ("doors: [{name: a, width: }]", [], "doors[0].width: has no value; give one"),
        ("doors: a", [], "doors: expected a list"),
        ("doors: [{name: a, width: 0}]", [], "doors[0].width: should be greater than 0"),
        ("doors: []\ndoors: []", [], 'line 2: "doors" is given twice'),
        ("doors: []\n\tgate: 1", [], "line 2: not valid YAML"),
        ("doors: [{name: é}]".encode("latin-1"), [], "save it as UTF-8"),
        ("", [], "expected `key: value` lines"),
        ("doors: &all [*all]", [], "once its aliases are expanded"),
        ("doors: []", ["gate"], "expected dotted.key=value"),
        ("doors: []", ["doors.0.name=a"], "lists are numbered from 0"),
        ("doors: []", ["gate.widht=2"], 'gate.widht: unknown key; did you mean "width"?'),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, overrides, message):
    with pytest.raises(InputError) as error:
        load(text, *overrides)
    assert message in str(error.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: No such file"):
        load_settings(House, tmp_path / "gone.yaml")
