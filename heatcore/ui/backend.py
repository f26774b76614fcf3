"""Which device answers, and running the page again when a lost backend is back."""

import sys
from html import escape

import streamlit as st

from heatcore.backend.errors import LostError
from heatcore.backend.tasks import backend_url
from heatcore.io.errors import InputError

WATCH_S = 2.0
_STYLE = "padding: 2px 9px; border-radius: 12px; font-size: 13px; white-space: nowrap"


def device_badge() -> None:
    losses = LostError.count
    if backend_url():
        st.fragment(_backend_badge, run_every=WATCH_S)(losses)
    else:
        st.fragment(_own_badge, run_every=None if _own_device() else WATCH_S)()


def _badge(words: str, about: str, is_fault: bool = False) -> None:
    style = f"{_STYLE}; background: {'#dc262655' if is_fault else '#8882'}"
    st.html(
        f'<span class="hc-device" role="status" style="{style}" title="{escape(about)}">'
        f"{escape(words)}</span>",
        width="content",
    )


def _own_device() -> str:
    """Empty until the models have loaded: the first paint must not wait for torch."""
    try:
        return str(sys.modules["heatcore.models.devices"].device_name())
    except (KeyError, AttributeError, InputError):
        return ""


def _own_badge() -> None:
    if device := _own_device():
        _badge(device, f"The models run in the app's own process, on {device}.")


@st.cache_resource(ttl=WATCH_S / 2, show_spinner=False)
def _device(url: str, losses: int) -> str | InputError:
    from heatcore.backend.connection import health

    try:
        return str(health()["device"])
    except InputError as error:
        return error


def _backend_badge(losses_when_drawn: int) -> None:
    device = _device(backend_url(), LostError.count)
    if isinstance(device, InputError):
        words = "Backend lost" if isinstance(device, LostError) else "Backend refuses"
        _badge(words, str(device), is_fault=True)
    elif LostError.count > losses_when_drawn:
        st.rerun()
    else:
        _badge(f"Backend: {device.removeprefix('NVIDIA ')}", f"The backend answers, on {device}.")
