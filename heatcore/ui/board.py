"""Jobs by whose they are, and their results, which outlast a reload of the page."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import streamlit as st

from heatcore.io.errors import InputError
from heatcore.io.progress import Progress
from heatcore.ui.jobs import Job, show_progress
from heatcore.ui.messages import notice

Made = TypeVar("Made")


class Board(Generic[Made]):
    """Only the `most` newest results are kept."""

    def __init__(self, most: int = 4) -> None:
        self.most = most
        self.jobs: dict[Hashable, Job[Made]] = {}
        self.results: dict[Hashable, Made] = {}

    def start(self, key: Hashable, work: Callable[[Progress], Made]) -> None:
        if not self.is_busy(key):
            ended = [each for each, job in list(self.jobs.items()) if not job.is_alive()]
            for uncollected in ended[: -self.most]:
                self.forget(uncollected)
            job = Job(work)
            job.start()
            self.jobs[key] = job

    def is_busy(self, key: Hashable) -> bool:
        return key in self.jobs and self.jobs[key].is_alive()

    def collect(self, key: Hashable) -> bool:
        """Whether a new result has just come."""
        job = self.jobs.get(key)
        if not job or job.is_alive() or job.result is None:
            return False
        self.forget(key)
        self.results.pop(key, None)
        self.results[key] = job.result
        for old in list(self.results)[: -self.most]:
            del self.results[old]
        return True

    def forget(self, key: Hashable) -> None:
        self.jobs.pop(key, None)

    def show_status(self, key: Hashable) -> None:
        """A job's progress, or why it failed."""
        job = self.jobs.get(key)
        if job and (job.is_alive() or job.result is not None):
            show_progress(job)
        elif job and job.error:
            if not isinstance(job.error, InputError):
                self.forget(key)
                raise job.error
            notice(str(job.error))
            st.button(
                "Dismiss", f"dismiss {key}", on_click=self.forget, args=(key,), type="tertiary"
            )
