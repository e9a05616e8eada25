"""The nodes as real processes, in a namespace of their own."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crowdnav_occ.ros import NODES

CLI = (sys.executable, "-m", "crowdnav_occ")
START_TIMEOUT = 300  # s; a first start compiles the kernels
_numbers = itertools.count()


def fresh_namespace():
    return f"/test_{os.getpid()}_{next(_numbers)}"


class Stack:
    """A process for each of `groups`; `processes` has them by node. `parameters` are written as for `-p`."""

    def __init__(self, *parameters, groups=(NODES,), robot="differential", simulated=True, rules=(), program=CLI):
        self.namespace, self.simulated = fresh_namespace(), simulated
        rules = (f"__ns:={self.namespace}", "/clock:=clock", "/diagnostics:=diagnostics", *rules)
        parameters = (f"use_sim_time:={str(simulated).lower()}", *parameters)
        self._command = [*program, "up", f"--robot={robot}"]
        self._ros = [
            word for flag, items in (("-r", rules), ("-p", parameters)) for item in items for word in (flag, item)
        ]
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        self._log.touch()
        self.processes = {}
        try:
            for names in groups:
                self.start(*names)
        except BaseException:
            self.close()
            raise

    def start(self, *names):
        """Returns once they are ready."""
        before = self.log.count("ready:")
        with self._log.open("ab") as log:
            command = [*self._command, "--nodes", *names, "--ros-args", *self._ros]
            process = subprocess.Popen(command, stdout=log, stderr=log)
        self.processes |= dict.fromkeys(names, process)
        deadline = time.monotonic() + START_TIMEOUT
        while self.log.count("ready:") == before:
            assert process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.05)

    @property
    def log(self):
        return self._log.read_text()

    def is_running(self):
        return all(process.poll() is None for process in self.processes.values())

    def close(self):
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
        self._folder.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
