"""The afternoon's air temperature and humidity on a scene's day, from Open-Meteo's archive."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from heatcore.io.errors import InputError
from heatcore.io.units import AIR_LIMITS_C
from heatcore.io.web import CONNECT_S, ServiceError, address, ask, session
from heatcore.scene.scene import Scene

FREE_URL = "https://archive-api.open-meteo.com/v1/archive"  # for non-commercial use only
CREDIT = "Open-Meteo.com (CC BY 4.0)"
AFTERNOON_SOLAR_H = 14.5  # when the air model's measurements were taken
PATIENCE_S = 8.0


@dataclass(frozen=True)
class Weather:
    air_c: float
    rh_pct: float

    @classmethod
    def recorded(cls, scene: Scene) -> "Weather | None":
        """What `tags` left in the scene's file."""
        with suppress(KeyError, ValueError):
            weather = cls(float(scene.tags["air_c"]), float(scene.tags["rh_pct"]))
            if weather.is_plausible and scene.tags["weather"] == CREDIT:
                return weather
        return None

    @property
    def is_plausible(self) -> bool:
        return AIR_LIMITS_C[0] <= self.air_c <= AIR_LIMITS_C[1] and 1 <= self.rh_pct <= 100

    def tags(self) -> dict[str, str]:
        return {"AIR_C": f"{self.air_c:g}", "RH_PCT": f"{self.rh_pct:g}", "WEATHER": CREDIT}


def service_url() -> str | None:
    return address("HEATCORE_WEATHER_URL", FREE_URL)


def afternoon_utc(lon: float, day: date) -> datetime:
    """The whole hour nearest mid-afternoon after the satellite's morning pass on a UTC day."""
    passed_h = (10.25 - lon / 15) % 24
    hours = round(passed_h + AFTERNOON_SOLAR_H - 10.25)
    return datetime.combine(day, time(), UTC) + timedelta(hours=hours)


def afternoon_weather(lon: float, lat: float, day: date) -> Weather:
    if not (url := service_url()):
        raise InputError("The weather service is off; set HEATCORE_WEATHER_URL to use one.")
    when = afternoon_utc(lon, day)
    query = {
        "latitude": f"{lat:.3f}",
        "longitude": f"{lon:.3f}",
        "start_date": f"{when:%Y-%m-%d}",
        "end_date": f"{when:%Y-%m-%d}",
        "hourly": "temperature_2m,relative_humidity_2m",
        "timezone": "GMT",  # a named zone would get today's offset, whatever the season
    }

    def request() -> Weather | None:
        with session() as web:
            reply = web.get(url, params=query, timeout=(CONNECT_S, PATIENCE_S))
        reply.raise_for_status()
        hourly = reply.json()["hourly"]
        rows = zip(
            hourly["time"], hourly["temperature_2m"], hourly["relative_humidity_2m"], strict=True
        )
        for stamp, air_c, rh_pct in rows:
            if stamp == f"{when:%Y-%m-%dT%H:%M}" and None not in (air_c, rh_pct):
                return Weather(float(air_c), float(rh_pct))
        return None

    remedy = "enter the air temperature and humidity yourself"
    weather = ask("The weather service", url, request, PATIENCE_S, remedy)
    if not (weather and weather.is_plausible):
        raise ServiceError(f"The weather service has no usable reading for {day}; {remedy}.")
    return weather
