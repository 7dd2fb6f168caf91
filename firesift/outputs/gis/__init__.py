"""The season for GIS systems: a GeoPackage, its copy in PostGIS, and an OGC API over it."""
