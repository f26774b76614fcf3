"""Files in and out: rasters, vectors, units, limits and atomic writes."""
