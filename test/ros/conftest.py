from importlib.util import find_spec

import pytest

from crowdnav_occ.ros import NODES
from ros.stack import Stack

_WITHOUT_ROS = ("test_doctor.py", "test_settings.py", "test_nav2_fitting.py", "test_packaging.py")


def pytest_ignore_collect(collection_path):
    if collection_path.name.startswith("test_") and collection_path.name not in _WITHOUT_ROS:
        return find_spec("rclpy") is None or None
    return None


@pytest.fixture(scope="session")
def ros():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


def _shared_rig(groups):
    from ros.rig import Rig

    with Stack(groups=groups) as stack, Rig(stack) as rig:
        yield rig


@pytest.fixture(scope="session")
def composed_rig(ros):
    yield from _shared_rig([NODES])


@pytest.fixture(scope="session")
def separate_rig(ros):
    yield from _shared_rig([[name] for name in NODES])


def _fresh(rig):
    yield rig.begin()
    assert rig.stack.is_running(), rig.stack.log


@pytest.fixture
def composed(composed_rig):
    """A robot at rest in an empty room, with the four nodes in one process."""
    yield from _fresh(composed_rig)


@pytest.fixture
def separate(separate_rig):
    """The same, with each node in its own process."""
    yield from _fresh(separate_rig)


@pytest.fixture(params=["composed", "separate"])
def rig(request):
    return request.getfixturevalue(request.param)
