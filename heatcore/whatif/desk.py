"""Workspaces on disk: a folder for each visitor, and in it one for each tile."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs
from filelock import FileLock

from heatcore.io.errors import InputError
from heatcore.io.files import named_file, write_files
from heatcore.scene.library import available_scenes, label_of
from heatcore.scene.reader import read_scene
from heatcore.whatif.workspace import AIR_MODEL, DOCUMENT, POPULATION, SCENE, Package, Workspace

if TYPE_CHECKING:
    from heatcore.models.air import AirModel

MOST_OWN_TILES = 30


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


@lru_cache(maxsize=64)
def _file_digest(path: Path, modified_ns: int) -> str:
    return _digest(path.read_bytes())


@lru_cache(maxsize=4)
def _air_model(path: Path, modified_ns: int) -> "AirModel":
    from heatcore.models.air import AirModel

    return AirModel.load(path)


@dataclass(frozen=True)
class Store:
    """One tile's workspace. Nothing is written until it is first changed."""

    folder: Path
    scene_file: Path

    @property
    def population_file(self) -> Path:
        return self.folder / POPULATION

    @property
    def air_model_file(self) -> Path:
        return self.folder / AIR_MODEL

    def air_model(self) -> "AirModel | None":
        """The one tuned for this tile's city, if there is one."""
        path = self.air_model_file
        return _air_model(path, path.stat().st_mtime_ns) if path.exists() else None

    def load(self) -> Workspace:
        path = self.folder / DOCUMENT
        if not path.is_file():
            return Workspace(tile_name=self.scene_file.stem)
        return Workspace.parse(path.read_bytes(), str(path))

    @contextmanager
    def edit(self, files: dict[str, bytes] | None = None) -> Iterator[Workspace]:
        """Read, change and replace the document under a lock, so no other tab comes between."""
        write_files(self.folder, {})  # makes the folder, or says why it cannot
        with FileLock(self.folder / ".lock"):
            workspace = self.load()
            yield workspace
            write_files(
                self.folder, (files or {}) | {DOCUMENT: workspace.model_dump_json().encode()}
            )


class Desk:
    """All of one visitor's work. Its folder is named so that it does not give the secret away."""

    def __init__(self, secret: str) -> None:
        root = os.environ.get("HEATCORE_WORKSPACES") or platformdirs.user_data_path("heatcore")
        self.folder = Path(root).expanduser() / _digest(secret.encode())

    def tiles(self) -> dict[str, Path]:
        """By label: the scenes that everyone has, then this visitor's own, oldest first."""
        tiles = available_scenes()
        for path in sorted(self.folder.glob(f"*/{SCENE}"), key=os.path.getmtime):
            name = path.parent.name
            with suppress(InputError):  # it is reported when the tile is opened
                name = self.store(path).load().tile_name
            label = f"{label_of(name)} (yours)"
            tiles[
                f"{label_of(name)} (yours, {path.parent.name[:4]})" if label in tiles else label
            ] = path
        return tiles

    def store(self, scene_file: Path) -> Store:
        """A workspace follows its tile's content, so a renamed file keeps it."""
        if scene_file.parent.parent == self.folder:
            return Store(scene_file.parent, scene_file)
        digest = _file_digest(scene_file, scene_file.stat().st_mtime_ns)
        return Store(self.folder / digest, scene_file)

    def add_tile(self, content: bytes, file_name: str) -> Store:
        """Keep a scene file, unless it is here already."""
        read_scene(named_file(content, file_name))
        folder = self.folder / _digest(content)
        for path in self.tiles().values():
            if path.stat().st_size == len(content) and self.store(path).folder == folder:
                return self.store(path)
        if len(list(self.folder.glob(f"*/{SCENE}"))) >= MOST_OWN_TILES:
            raise InputError(f"You have {MOST_OWN_TILES} tiles of your own; remove one first.")
        store = Store(folder, folder / SCENE)
        with store.edit({SCENE: content}) as workspace:
            workspace.tile_name = Path(file_name).stem[:100]
        return store

    def add_package(self, package: Package) -> Store:
        """What the visitor already has for this tile stays."""
        package.air_model()  # refuse a damaged one before anything is kept
        store = self.add_tile(package.scene, f"{package.workspace.tile_name.replace('/', ' ')}.tif")
        lacking = {
            n: content for n, content in package.extras.items() if not (store.folder / n).exists()
        }
        with store.edit(lacking) as workspace:
            workspace.absorb(package.workspace)
        return store

    def remove(self, store: Store) -> None:
        shutil.rmtree(store.folder, ignore_errors=True)
