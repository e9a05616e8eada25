"""Settings for turning readings into sweeps."""

from pydantic import Field, model_validator

from crowdnav_occ.config import Config


class PerceptionConfig(Config):
    min_height: float = Field(default=0.15, ge=0, le=5, description="cloud points lower above the floor are ignored, m")
    max_height: float = Field(default=1.5, gt=0, le=10, description="cloud points higher above it are ignored, m")
    max_range: float = Field(default=20.0, ge=2, le=100, description="returns farther away are ignored, m")
    min_range: float | None = Field(
        default=None, ge=0, le=3, description="the lidar is blind nearer than this, m; by default what a scan states"
    )
    zero_is_no_return: bool = Field(
        default=False, description="for a lidar that reports open space as 0, NaN or a range under its minimum"
    )
    trust_no_return: bool = Field(
        default=False, description="no return is open space even in a direction that has never had a return"
    )

    @model_validator(mode="after")
    def _check_band(self) -> "PerceptionConfig":
        if self.min_height >= self.max_height:
            raise ValueError("min_height must be below max_height")
        return self
