import contextlib
import os
import signal
import subprocess
import sys

SCRIPT = """
import signal, time
from crowdnav_occ.training.workers import run_workers

def work(_):
    print("working", flush=True)
    time.sleep(600)

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a script's background job; torch relies on that signal
    run_workers(work, None, 2)
"""


def test_workers_end_when_their_command_is_killed(tmp_path):
    (tmp_path / "command.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, tmp_path / "command.py"], stdout=subprocess.PIPE, process_group=0
    ) as command:
        try:
            assert command.stdout.read(len("working\n") * 2).count(b"working") == 2
            command.kill()
            command.communicate(timeout=30)  # until the last worker has closed the pipe
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)
