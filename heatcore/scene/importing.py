"""Writing a scene from files on disk, a window at a time, so that any size fits in memory."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from heatcore.io.errors import InputError
from heatcore.io.files import named_file, spare_inputs, staged
from heatcore.io.progress import Progress, quiet
from heatcore.io.raster import check_size, open_geotiff
from heatcore.scene import landsat
from heatcore.scene.places import Area
from heatcore.scene.reader import MAX_MODEL_CELLS, read_scene
from heatcore.scene.usgs import Product, is_part_of_download, open_download

MAX_WHOLE_PIXELS = 100_000_000  # a Landsat scene has 50 to 75 million
_BLOCK = 256
_LAYOUT = {"tiled": True, "blockxsize": _BLOCK, "blockysize": _BLOCK, "interleave": "band"}
_LAYOUT |= {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus", "bigtiff": "if_safer"}
_CACHE_BYTES = 64 * 2**20  # GDAL would keep a twentieth of the machine's memory


def import_scene(
    inputs: Sequence[Path], area: Area | None, out: Path, progress: Progress = quiet
) -> tuple[str, Sequence[str]]:
    """From a USGS download, or the `area` of a larger scene. Gives its name and its notes."""
    first = inputs[0].expanduser()
    is_scene = first.suffix.lower() in (".tif", ".tiff") and not is_part_of_download(first.name)
    with staged(out.parent) as staging:
        if area and is_scene and len(inputs) == 1:
            spare_inputs(out, [first])
            (staging / out.name).write_bytes(content := _cut(first, area))
            return area.label, read_scene(named_file(content, first.name)).notes
        with open_download(inputs) as product:
            spare_inputs(out, [*inputs, *map(Path, product.files.values())])
            with landsat.open_band(product.files["red"]) as (_, grid):
                is_tile = area or np.prod(grid.shape) <= MAX_MODEL_CELLS
            if not is_tile:
                return product.id, _write_whole(product, staging / out.name, progress)
            tile = landsat.read_product(product, area)
        (staging / out.name).write_bytes(tile.geotiff())
        return tile.scene.name, tile.notes


def _write_whole(product: Product, path: Path, progress: Progress) -> Sequence[str]:
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES), ExitStack() as stack:
        bands = {
            role: stack.enter_context(landsat.open_band(file))
            for role, file in product.files.items()
        }
        grid = landsat.shared_grid(product, [grid for _, grid in bands.values()])
        rows, cols = grid.shape
        if rows * cols > MAX_WHOLE_PIXELS:
            raise InputError(
                f"{product.id} has {cols:,} × {rows:,} pixels, past the limit of "
                f"{MAX_WHOLE_PIXELS:,}; name the place to cut out, with --place."
            )
        form = (cols, rows, len(product.band_names), grid.crs, grid.transform, "float32", np.nan)
        counts = np.zeros(3, int)
        try:
            with rasterio.open(path, "w", "GTiff", *form, **_LAYOUT) as scene:
                for top in range(0, rows, _BLOCK):
                    progress(top / rows, f"Importing {product.id}")
                    strip = Window(0, top, cols, min(_BLOCK, rows - top))
                    numbers = {
                        role: landsat.numbers_in(file, strip) for role, (file, _) in bands.items()
                    }
                    values, strip_counts = landsat.calibrated(product, numbers)
                    scene.write(values, window=strip)
                    counts += strip_counts
                cloud_share, notes = landsat.sky(product, counts)
                scene.descriptions = product.band_names
                scene.update_tags(**landsat.scene_tags(product, cloud_share, notes))
            _check_written(path, strip)
        except rasterio.errors.RasterioError as error:
            raise OSError(0, "the disk may be full") from error
    advice = "It is larger than a tile; cut one from it with `heatcore scene FILE --place NAME`."
    return *notes, advice


def _check_written(path: Path, last: Window) -> None:
    """GDAL writes its last blocks on closing, and reports no failure then."""
    with rasterio.open(path) as scene:
        scene.read(window=last)


def _cut(source: Path, area: Area) -> bytes:
    """The stored numbers as they are, with all that the file says about them."""
    with open_geotiff(source) as (file, whole):
        window = area.window_in(whole, source.name)
        grid, where = whole.cropped(window), Window.from_slices(*window)
        check_size(grid, file.count, source.name)
        form = file.meta | {
            "height": grid.shape[0],
            "width": grid.shape[1],
            "transform": grid.transform,
        }
        with rasterio.MemoryFile() as memory:
            with memory.open(**form, **_LAYOUT) as tile:
                for name in ("descriptions", "units", "scales", "offsets", "colorinterp"):
                    setattr(tile, name, getattr(file, name))
                tile.update_tags(**_of_a_part(file.tags()))
                tile.write(file.read(window=where))
                if file.mask_flag_enums[0] == [MaskFlags.per_dataset]:
                    tile.write_mask(file.dataset_mask(window=where))
            return bytes(memory.read())


def _of_a_part(tags: dict[str, str]) -> dict[str, str]:
    """Without what the whole scene says of its clouds."""
    notes = [line for line in tags.get("NOTES", "").splitlines() if not line.startswith("Clouds")]
    return tags | {"NOTES": "\n".join(notes), "CLOUD_SHARE": ""}
