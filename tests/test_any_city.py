"""Places, the catalogue and the weather, against a stand-in on this machine."""

import socket
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pytest
from planetary_computer.settings import Settings

import heatcore
from heatcore import InputError
from heatcore.io.files import named_file
from heatcore.scene import catalogue, weather
from heatcore.scene.places import Area, find_places
from tests.helpers import plan_of
from tests.stand_in import stand_in
from tests.test_command import heatcore_command

LISBON = Area("Lisbon", -9.1498, 38.72509, 1920)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with stand_in(tmp_path / "served") as server:
        for name, value in (server.settings | {"HEATCORE_CACHE": str(tmp_path / "cache")}).items():
            monkeypatch.setenv(name, value)
        Settings.get.cache_clear()
        yield server


@pytest.mark.parametrize(
    ("text", "lat", "lon"),
    [
        ("new york", 40.71, -74.01),
        ("Sao Paulo", -23.55, -46.64),
        ("Bombay", 19.07, 72.88),
        ("Portland", 45.52, -122.68),
        ("Portland, ME", 43.66, -70.26),
        ("Hyderabad Pakistan", 25.40, 68.38),
        ("38.72, -9.14", 38.72, -9.14),
        ("38,72 −9,14", 38.72, -9.14),
        ("9.14 W 38.72 N", 38.72, -9.14),
        ("33°52'12\"S 151°12'36\"E", -33.87, 151.21),
    ],
)
def test_places_as_people_type_them(text, lat, lon):
    area = find_places(text)[0]
    assert (area.lat, area.lon) == pytest.approx((lat, lon), abs=0.02)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Lisbn", "try Lisbon"), ("151.2, -33.9", "latitude, then"), ("Paris, Peru", "Paris, France")],
)
def test_unknown_places(text, cause):
    with pytest.raises(InputError, match=cause):
        find_places(text)


def test_the_warm_season_follows_the_hemisphere():
    assert catalogue.warm_months(52) == {6, 7, 8}
    assert catalogue.warm_months(-38) == {12, 1, 2}
    assert len(catalogue.warm_months(1)) == 12


def test_all_pages_are_read_and_scenes_ranked_by_the_cloud_over_the_place(server):
    server.add("2022-07-01", 1, sky="cloudy")
    server.add("2022-01-15", 0)
    server.add("2021-08-03", 20)
    server.add("2020-07-07", 2)
    del server.items[-1]["assets"]["lwir11"]
    server.add("2023-06-20", 30)
    labels = [each.label for each in catalogue.clearest(LISBON)]
    assert labels[:2] == [
        "20 June 2023, Landsat 8, 100% clear",
        "3 August 2021, Landsat 8, 100% clear",
    ]
    assert (len(labels), labels[2][:11]) == (3, "1 July 2022")
    searches = [query for path, query in server.asked if path == "/search"]
    assert len(searches) == 3
    assert searches[0]["collections"] == ["landsat-c2-l2"]


def test_only_the_window_is_fetched_and_then_cached(server):
    server.add("2022-07-01", 1, sky="cloudy")
    content, faults = catalogue.fetch(catalogue.clearest(LISBON)[0], LISBON)
    scene = heatcore.read_scene(named_file(content, "lisbon.tif"))
    assert (scene.grid.shape, scene.day, faults) == ((64, 64), date(2022, 7, 1), [])
    assert scene.grid.centre_lonlat == pytest.approx((LISBON.lon, LISBON.lat), abs=3e-4)
    assert scene.valid[-1].all()
    assert not scene.valid[0].any()
    assert np.nanmax(scene.lst_c) == pytest.approx(40, abs=0.01)
    assert server.bytes_sent < sum(path.stat().st_size for path in server.folder.iterdir()) / 3
    assert weather.Weather.recorded(scene) == weather.Weather(17 + 15, 41)  # at 15:00 UTC
    assert dict(server.asked)["/weather"]["timezone"] == "GMT"  # a named zone ignores the season
    server.asked.clear()
    assert catalogue.fetch(catalogue.clearest(LISBON)[0], LISBON)[0] == content
    assert server.asked == []


def test_recorded_weather_sets_the_air(sample):
    scene = replace(sample, tags={k.lower(): v for k, v in weather.Weather(33, 41).tags().items()})
    appraisal = heatcore.appraise(scene, plan_of())
    assert np.nanmean(appraisal.result.air_before) == pytest.approx(33, abs=0.01)
    assert (appraisal.comfort.rh_pct, appraisal.comfort.rh_assumed) == (41, False)


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ([], "no clear warm-season Landsat scene of Lisbon"),
        ([429] * 4, r"turning requests away for now \(429\)"),
        ([403], "error 403"),
        (["hang"], "did not answer in time"),
        (["garbage"], "makes no sense"),
    ],
)
def test_a_catalogue_in_trouble(server, monkeypatch, trouble, cause):
    monkeypatch.setattr(catalogue, "PAGE_S", 0.5 if "hang" in trouble else 9)
    server.trouble["/search"] = trouble
    with pytest.raises(InputError, match=f"{cause}.*of your own"):
        catalogue.clearest(LISBON)


def test_one_429_is_waited_out_and_failed_weather_spares_the_scene(server):
    server.add("2022-07-01", 1)
    server.trouble = {"/search": [429], "/weather": [400]}
    content, (fault,) = catalogue.fetch(catalogue.clearest(LISBON)[0], LISBON)
    assert heatcore.read_scene(named_file(content, "lisbon.tif")).valid.all()
    assert "error 400" in fault
    assert "hush" not in fault


def test_blob_addresses_are_signed_when_they_are_read(server):
    href = "https://example.blob.core.windows.net/landsat-c2/B4.TIF"  # signed only, never opened
    assert catalogue._signed(href) == f"{href}?sp=r&sig=abc"


@pytest.mark.parametrize(
    ("lon", "day", "hour"), [(-74, 16, 19), (77, 16, 9), (175, 17, 3), (-158, 17, 1)]
)
def test_the_afternoon_follows_the_pass_across_the_date_line(lon, day, hour):
    assert weather.afternoon_utc(lon, date(2021, 6, 16)) == datetime(2021, 6, day, hour, tzinfo=UTC)


def test_the_command_fetches_a_place_and_says_when_it_is_offline(server, tmp_path, monkeypatch):
    server.add("2022-07-01", 1)
    arguments = ("scene", "--place", "Lisbon", "--size-km", 3, "--out")
    assert heatcore_command(*arguments, tmp_path / "a.tif").returncode == 0
    assert heatcore.read_scene(tmp_path / "a.tif").grid.shape == (100, 100)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HEATCORE_CATALOGUE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        run = heatcore_command(*arguments, tmp_path / "b.tif")
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)
    assert "you may be offline" in run.stderr
    assert not (tmp_path / "b.tif").exists()
