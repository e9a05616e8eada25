import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sensor_msgs.msg import PointField
from std_msgs.msg import Header

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.tracking.tracks import FORECAST, TRACK
from crowdnav_occ.ros.io.records import records_from, records_message


def some(record, count):
    records, rng = np.zeros(count, record), np.random.default_rng(0)
    for name in record.names:
        records[name] = rng.uniform(1, 100, records[name].shape)
    return records


@pytest.mark.parametrize("record", [TRACK, FORECAST])
@pytest.mark.parametrize("count", [0, 1, 128])
def test_records_come_back_unchanged(record, count):
    records = some(record, count)
    assert np.array_equal(records_from(records_message(Header(), records), record, 128), records)


def test_fields_are_found_by_name_in_any_type_and_byte_order():
    message = records_message(Header(), np.array([(2.5, 7)], [("x", "f4"), ("id", "u2")]).byteswap())
    message.is_bigendian = not message.is_bigendian
    wanted = np.dtype([("id", "i4"), ("x", "f8"), ("radius", "f4")])
    assert records_from(message, wanted, 1, {"radius": 0.25}).tolist() == [(7, 2.5, 0.25)]
    with pytest.raises(UnusableReading, match="no field 'radius', only x, id"):
        records_from(message, wanted, 1)


def test_too_many_records_and_values_that_are_not_finite_are_refused():
    records = some(TRACK, 3)
    with pytest.raises(UnusableReading, match="limit of 2"):
        records_from(records_message(Header(), records), TRACK, 2)
    records["vx"][1] = np.nan
    with pytest.raises(UnusableReading, match="'vx'"):
        records_from(records_message(Header(), records), TRACK, 3)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 70), st.integers(0, 9), st.integers(0, 3), st.integers(0, 5))
def test_a_garbled_layout_is_refused_or_gives_finite_records(offset, datatype, count, width):
    message = records_message(Header(), some(TRACK, 2))
    message.fields = [*message.fields, PointField(name="x", offset=offset, datatype=datatype, count=count)]
    message.width = width
    try:
        assert np.isfinite(records_from(message, TRACK, 4)["x"]).all()
    except UnusableReading as fault:
        assert "\n" not in str(fault)
