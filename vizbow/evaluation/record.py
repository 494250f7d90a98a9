"""The base class of evaluation's serialisable data."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable data that is validated when it is read. Its field names are a stored format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
