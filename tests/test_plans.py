import io
import json

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from heatcore import InputError, read_plan
from heatcore.io.vector import area_m2
from heatcore.whatif.placing import coverage, place
from heatcore.whatif.plan import parse_plan
from tests.helpers import BUILT_UP, collection, feature, plan_of, square, write_plan

BOX = shapely.box(0, 0, 0.01, 0.01)


def test_a_plan_survives_saving():
    plan = plan_of(feature("lake", BOX, name=" Étang\x1b\n", intensity=0.4), feature("park", BOX))
    assert read_plan(io.BytesIO(plan.geojson())).shapes == plan.shapes
    assert [shape.name for shape in plan.shapes] == ["Étang", "Park 1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("intensity", [0.5, "0.5", "0,5", "50%"])
def test_properties_as_people_type_them(encoding, intensity):
    item = feature("", BOX) | {"properties": {"KIND": " Park ", "Intensity": intensity}}
    (shape,) = read_plan(io.BytesIO(json.dumps(item).encode(encoding))).shapes
    assert (shape.kind, shape.intensity) == ("park", 0.5)


def test_a_plan_saved_by_gis_in_another_crs(tmp_path):
    frame = geopandas.GeoDataFrame({"kind": ["lake"], "name": [None]}, geometry=[BOX], crs=4326)
    frame.to_crs(32631).to_file(tmp_path / "plan.geojson")
    assert read_plan(tmp_path / "plan.geojson").shapes[0].geometry.equals_exact(BOX, 1e-8)


def test_a_point_with_a_radius_is_a_circle_in_metres():
    (shape,) = plan_of(feature("lake", shapely.Point(10, 60), radius=100)).shapes
    assert area_m2(shape.geometry) == pytest.approx(np.pi * 100**2, rel=0.002)


def test_a_bow_tie_keeps_both_halves():
    plan = plan_of(feature("park", shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])))
    assert plan.shapes[0].geometry.area == 2
    assert "crossed itself" in plan.notes[0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (feature("volcano", BOX), "kind 'volcano'"),
        (feature(None, BOX), "has no kind"),
        (feature("park", BOX, intensity=50), "share from 0 to 1"),
        (feature("park", None), "no readable geometry"),
        (
            feature("park", {"type": "Polygon", "coordinates": [[[0, 0], [1, "x"]]]}),
            "no readable geometry",
        ),
        (feature("park", shapely.Point(0, 0)), "no usable radius"),
        (feature("park", shapely.LineString([(0, 0), (1, 1)])), "encloses no ground"),
        ("text", "has no kind"),
    ],
)
def test_a_bad_shape_is_named_and_the_rest_can_be_kept(bad, cause):
    document = collection(feature("lake", BOX), bad)
    with pytest.raises(InputError, match=f"plan.geojson, shape 2 .*{cause}"):
        parse_plan(document, "plan.geojson")
    kept = parse_plan(document, "plan.geojson", skip_bad=True)
    assert [shape.kind for shape in kept.shapes] == ["lake"]
    assert cause in kept.notes[0]


def test_files_that_are_no_plan(tmp_path):
    cases = {
        "not valid GeoJSON": "kind,x,y",
        "no GeoJSON features": "[1, 2]",
        "not longitude then latitude": json.dumps(feature("park", shapely.box(5e5, 4e6, 6e5, 5e6))),
        "limit of 1,000": json.dumps(collection(*[feature("park", BOX)] * 1001)),
    }
    for cause, text in cases.items():
        (tmp_path / "plan.geojson").write_text(text)
        with pytest.raises(InputError, match=cause):
            read_plan(tmp_path / "plan.geojson")
    assert read_plan(write_plan(tmp_path / "empty.geojson")).shapes == ()


def test_edge_cells_are_covered_by_area():
    window, share = coverage(shapely.box(1.5, 1, 3.25, 2.5), (9, 9))
    assert window == np.s_[1:3, 1:4]
    assert share.tolist() == [[0.5, 1, 0.25], [0.25, 0.5, 0.125]]


@given(st.floats(-5, 25), st.floats(-5, 25), st.floats(0.5, 12))
def test_coverage_adds_up_to_the_area_on_the_tile(x, y, radius):
    disc = shapely.Point(x, y).buffer(radius)
    on_tile = disc.intersection(shapely.box(0, 0, 20, 20))
    assert coverage(disc, (20, 20))[1].sum() == pytest.approx(
        on_tile.area, abs=0.02 * radius + 0.05
    )


def test_a_later_shape_lies_on_top(sample):
    plan = plan_of(
        feature("park", square(sample, BUILT_UP)), feature("lake", square(sample, BUILT_UP, 300))
    )
    areas_ha = [item.share.sum() * 28.5**2 / 1e4 for item in place(plan.shapes, sample.grid)]
    assert areas_ha == pytest.approx([27, 9], rel=0.02)
