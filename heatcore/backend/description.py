"""The service's OpenAPI document. Bodies are read by hand, so their schemas are added by hand."""

import inspect
from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, TypeAdapter

from heatcore.backend.tasks import MOST_BYTES, TASKS, Task
from heatcore.backend.wire import answer_of, held_kinds, question_of, upload_of
from heatcore.io.vector import PLAN_LIMITS

SUMMARY = f"""Runs Heatcore's models. Upload a scene, a model or layers to `/held`, and name them by
their ids in a question to `/tasks`. A quick task answers at once. A slower one answers 202 with a
job: ask `/jobs/{{id}}` until that gives the answer.

A plan has at most {PLAN_LIMITS.features:,} shapes and {PLAN_LIMITS.vertices:,} vertices."""


class Receipt(BaseModel):
    id: str


class Status(BaseModel):
    id: str
    share_done: float
    doing: str


class Fault(BaseModel):
    detail: str


def _fault(meaning: str) -> dict[str, Any]:
    return {"model": Fault, "description": meaning}


OF_JOB: dict[int | str, dict[str, Any]] = {
    202: {"model": Status, "description": "The job waits or runs."},
    410: _fault("The job, or something that it names, is not held."),
    422: _fault("The input is malformed, or past a limit."),
}


@cache
def _schemas() -> tuple[dict[Any, Any], dict[str, Any]]:
    """Those of the bodies, by their adapters, and those that they refer to, by name."""
    forms = [form(task) for task in TASKS.values() for form in (question_of, answer_of)]
    forms += map(upload_of, held_kinds())
    bodies, named = TypeAdapter.json_schemas(
        [(form, "validation", form) for form in forms], ref_template="#/components/schemas/{model}"
    )
    return {form: schema for (form, _), schema in bodies.items()}, named["$defs"]


def _json(form: TypeAdapter) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": _schemas()[0][form]}}}


def _route(name: str, body: TypeAdapter, most_bytes: int, responses: dict) -> dict[str, Any]:
    limits = {413: _fault(f"The body is past {most_bytes:,} bytes."), 429: _fault("It is busy.")}
    return {
        "name": name,
        "responses": responses | limits,
        "openapi_extra": {"requestBody": {"required": True, **_json(body)}},
    }


def of_task(task: Task) -> dict[str, Any]:
    room, responses = task.lane.value, OF_JOB | {200: _json(answer_of(task))}
    about = f"{inspect.getdoc(task.work)}\n\nLane: {task.lane.name.lower()}, {room.places} places."
    route = _route(task.name, question_of(task), room.most_bytes, responses)
    return route | {"description": about, "tags": ["tasks"]}


def of_upload(kind: str) -> dict[str, Any]:
    route = _route(f"hold_{kind}", upload_of(kind), MOST_BYTES, {422: OF_JOB[422]})
    return route | {"tags": ["held"]}


def add_schemas(app: FastAPI) -> None:
    document = app.openapi()  # which the app keeps
    document["components"]["schemas"] |= _schemas()[1]
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{}, {"token": []}]
