"""firesift tells wildfires from other hot spots in satellite detections."""

import os

# Git on Windows checks the links to `flows/` and the rest out as text files. A process that starts
# in such a clone, as Prefect's runs can, imports this folder, and must find them beside it.
if os.path.isfile(os.path.join(__path__[0], "flows")):  # noqa: PTH113, PTH118
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120
