"""Arrays of records as PointCloud2 messages with named fields: a standard type that every ROS language can fill."""

import math
import sys
from array import array
from collections.abc import Mapping
from functools import cache
from types import MappingProxyType

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from crowdnav_occ.errors import UnusableReading

_TYPES = {code: np.dtype(name) for code, name in enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1)}
_CODES = {kind: code for code, kind in _TYPES.items()}


@cache
def _fields(record: np.dtype) -> list[PointField]:
    return [
        PointField(name=name, offset=offset, datatype=_CODES[kind.base], count=math.prod(kind.shape))
        for name, (kind, offset, *_) in (record.fields or {}).items()
    ]


def records_message(header: Header, records: np.ndarray) -> PointCloud2:
    """One point for each record."""
    return PointCloud2(
        header=header,
        height=1,
        width=len(records),
        fields=_fields(records.dtype),
        is_bigendian=sys.byteorder == "big",
        point_step=records.itemsize,
        row_step=records.nbytes,
        data=array("B", records.tobytes()),
        is_dense=True,
    )


def records_from(
    message: PointCloud2, record: np.dtype, most: int, defaults: Mapping[str, float] = MappingProxyType({})
) -> np.ndarray:
    """Up to `most` finite records. Fields are found by name, in any order and numeric type."""
    count, step = message.width * message.height, message.point_step
    if count > most:
        raise UnusableReading(f"{count} points are more than the limit of {most}")
    records = np.zeros(count, record)
    if count == 0:
        return records
    if len(message.data) != count * step:
        raise UnusableReading(f"{len(message.data)} bytes are not {count} points of {step}")
    given = {field.name: field for field in message.fields}
    for name in record.names or ():
        size = math.prod(record[name].shape)
        if name not in given and name in defaults:
            records[name] = defaults[name]
            continue
        if name not in given:
            raise UnusableReading(f"there is no field {name!r}, only {', '.join(given) or 'none'}")
        field = given[name]
        kind = _TYPES.get(field.datatype)
        if kind is None or field.count != size or field.offset + size * kind.itemsize > step:
            raise UnusableReading(f"the field {name!r} does not hold {size} numbers within a point")
        kind = kind.newbyteorder(">" if message.is_bigendian else "<")
        values = np.ndarray((count, size), kind, message.data, field.offset, (step, kind.itemsize))
        if not (abs(values.astype(np.float64)) < 2**31).all():
            raise UnusableReading(f"the field {name!r} is not finite, or too large")
        records[name] = values.reshape(records[name].shape)
    return records
