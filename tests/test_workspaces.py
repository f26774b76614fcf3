import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from heatcore import InputError
from heatcore.io.files import named_file
from heatcore.scene.library import SAMPLE
from heatcore.whatif.desk import Desk
from heatcore.whatif.workspace import Package, Scenario, Workspace, read_package
from tests.helpers import NAMES, feature, plan_of, synthetic_town, write_tif

SHAPES = plan_of(
    feature("trees", shapely.LineString([(0, 0), (0.01, 0)]), width_m=12, name="=1+1"),
    feature("lake", shapely.box(0, 0, 0.01, 0.01), intensity=0.5),
).shapes


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HEATCORE_WORKSPACES", str(tmp_path / "workspaces"))


@given(st.sets(st.sampled_from("abcd")), st.sets(st.sampled_from("abcd")))
def test_two_tabs_keep_each_others_edits(first_removes, second_removes):
    scenario = Scenario(name="One", features=[{"id": id} for id in "abcd"])
    for removes, adds in ((first_removes, "x"), (second_removes, "y")):
        drawing = [{"id": id} for id in "abcd" + adds if id not in removes]
        scenario.merge(drawing, [*removes, adds])
    expected = {*"abcdxy"} - first_removes - second_removes
    assert sorted(each["id"] for each in scenario.features) == sorted(expected)


def test_an_edited_shape_keeps_its_place_and_a_deleted_scenario_comes_back():
    workspace = Workspace()
    workspace.take_edit("first", [{"id": "a"}, {"id": "b"}], ["a", "b"])
    workspace.take_edit("first", [{"id": "a2"}, {"id": "b"}], ["a", "a2"])
    assert workspace.scenarios[0].features == [{"id": "a2"}, {"id": "b"}]
    workspace.delete("first")
    workspace.take_edit("first", [{"id": "b"}], ["a2"])
    assert workspace.find("first").features == [{"id": "b"}]
    assert Workspace().scenarios[0].features == []


def test_edits_at_the_same_moment_are_all_saved():
    def add(_):
        with Desk("one").store(SAMPLE).edit() as workspace:
            workspace.scenarios[0].add(SHAPES[:1])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert len(Desk("one").store(SAMPLE).load().scenarios[0].features) == 12
    assert Desk("another").store(SAMPLE).load().scenarios[0].features == []


def test_a_failed_edit_and_an_unreadable_file_change_nothing():
    store = Desk("one").store(SAMPLE)
    with store.edit() as workspace:
        workspace.scenarios[0].add(SHAPES)
    path = store.folder / "workspace.json"
    saved = path.read_text()
    with pytest.raises(InputError, match="limit of 1,000"), store.edit() as workspace:
        workspace.scenarios[0].add(SHAPES[1:] * 999)
    assert path.read_text() == saved
    for content, cause in (
        (saved.replace('"version":1', '"version":2'), "newer"),
        (saved[:99], "damaged"),
    ):
        path.write_text(content)
        with pytest.raises(InputError, match=cause), store.edit():
            pass
        assert path.read_text() == content


def test_a_workspace_travels_as_one_file_and_overwrites_nothing(tmp_path):
    tile = write_tif(tmp_path / "town.tif", synthetic_town(), NAMES).read_bytes()
    sent = Workspace(tile_name="../town")
    sent.scenarios[0].add(SHAPES)
    sent.create("<b>Park</b>")
    sent.settings = sent.settings.but(prices={"trees": 9})
    content, desk = Package(sent, tile).zipped(), Desk("one")
    with desk.add_tile(tile, "town.tif").edit() as own:
        own.scenarios[0].add(SHAPES[1:])
    got = desk.add_package(read_package(named_file(content, "a.heatcore"))).load()
    assert [each.name for each in got.scenarios] == ["Scenario 1", "Scenario 1 (2)", "<b>Park</b>"]
    assert [each.plan().shapes for each in got.scenarios] == [SHAPES[1:], SHAPES, ()]
    assert got.settings.price("trees") == 9
    assert (
        len(desk.add_package(read_package(named_file(content, "a.heatcore"))).load().scenarios) == 3
    )
    assert "Town (yours)" in desk.tiles()
    assert "Town (yours)" not in Desk("another").tiles()
    assert desk.add_tile(SAMPLE.read_bytes(), "copy.tif").scene_file == SAMPLE


def test_files_that_are_no_workspace():
    def zipped(**changes):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr("workspace.json", json.dumps(Workspace().model_dump() | changes))
            archive.writestr("scene.tif", "")
        return file.getvalue()

    bad_shape = [{"name": "One", "features": [feature("volcano", shapely.box(0, 0, 1, 1))]}]
    cases = {
        b"text": "not a whole Heatcore workspace",
        zipped(version=7): "newer Heatcore",
        zipped(settings={"air_c": 900}): "damaged",
        zipped(scenarios=bad_shape): "volcano",
    }
    for content, cause in cases.items():
        with pytest.raises(InputError, match=f"a.heatcore.*{cause}"):
            read_package(named_file(content, "a.heatcore"))
