"""The measurements of a completed solid."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(eq=False)
class OrientedBox:
    center: NDArray[np.float64]
    """(3,)."""
    extents: NDArray[np.float64]
    """(3,): the side lengths, longest first."""
    axes: NDArray[np.float64]
    """(3, 3): row i is the unit direction of extents[i]."""


@dataclass(eq=False)
class Measurements:
    """The measurements of the complete solid, in the scan's units."""

    volume: float
    volume_range: tuple[float, float]
    """The minimum and the maximum, calibrated to contain nine true volumes in ten."""
    surface_area: float
    center_of_mass: NDArray[np.float64]
    """(3,), at uniform density."""
    oriented_bounding_box: OrientedBox
    """The minimum-volume bounding box."""
    confidence: float
    """From 0 to 1: the expected intersection over union with the true solid."""


def create_measurements(fields: dict[str, Any]) -> Measurements:
    min_volume, max_volume = fields["volume_range"]
    return Measurements(
        fields["volume"],
        (min_volume, max_volume),
        fields["surface_area"],
        np.array(fields["center_of_mass"]),
        OrientedBox(*map(np.array, fields["oriented_bounding_box"])),
        fields["confidence"],
    )
