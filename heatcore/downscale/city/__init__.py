"""From LiDAR to a city model: surfaces, building footprints, LOD1 solids and trees."""
