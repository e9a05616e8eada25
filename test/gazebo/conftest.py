import pytest

from crowdnav_occ.errors import InputError
from crowdnav_occ.gazebo.install import find_gazebo


@pytest.fixture(scope="session")
def installed():
    try:
        return find_gazebo()
    except InputError as error:
        pytest.skip(str(error))
