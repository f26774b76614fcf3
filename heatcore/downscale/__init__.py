"""Amsterdam: from LiDAR to air temperature at 5 m."""
