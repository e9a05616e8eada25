"""Starting Gazebo on a world."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from crowdnav_occ.errors import InputError
from crowdnav_occ.gazebo.install import Install
from crowdnav_occ.gazebo.processes import running


@contextmanager
def serving(
    install: Install, partition: str, world: str, seed: int, check: Callable[[], None]
) -> Iterator[Callable[[], None]]:
    """Runs the SDF text `world`, paused. Yields a function that calls `check`, and raises if Gazebo has ended."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="crowdnav_gazebo_")))
        (folder / "world.sdf").write_text(world)
        environment = install.environment(partition)
        environment["DISPLAY"] = os.environ.get("DISPLAY") or stack.enter_context(_virtual_screen())
        # Its errors are shown. It takes a seed of 0 for none.
        command = [install.gz, "sim", "-s", "-v", "1", "--seed", str(seed + 1), folder / "world.sdf"]
        server = stack.enter_context(running(command, env=environment))

        def check_all() -> None:
            check()
            if server.poll() is not None:
                raise InputError(f"Gazebo has ended with status {server.returncode}")

        yield check_all


def watching(install: Install, partition: str) -> AbstractContextManager:
    """Gazebo's window. It misses models that are created while it starts, so open it afterwards."""
    return running([install.gz, "sim", "-g", "-v", "1"], env=install.environment(partition))


@contextmanager
def _virtual_screen() -> Iterator[str]:
    """The lidar is rendered, which needs an X server even when nothing is shown."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "320x240x24"]
    with running(command, signal.SIGTERM, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as screen:
        assert screen.stdout
        with screen.stdout:
            if not (number := screen.stdout.readline().strip()):
                raise InputError("Xvfb did not start")
            yield f":{number.decode()}"
