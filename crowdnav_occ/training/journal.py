"""What a training run records: its configuration and commit, a progress bar and a TensorBoard log."""

import json
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm


def source_commit() -> str | None:
    describe = "git describe --always --dirty 2>/dev/null"
    answer = subprocess.run(describe, shell=True, cwd=Path(__file__).parent, capture_output=True, text=True)
    return answer.stdout.strip() or None


def learning_curve(out: Path, figure: str) -> list[tuple[int, float]]:
    """The steps and values of a logged figure."""
    log = EventAccumulator(str(out / "logs")).Reload()
    return [(event.step, round(event.value, 4)) for event in log.Scalars(figure)]


class Journal:
    def __init__(self, out: Path, config: dict[str, Any], done: int) -> None:
        (out / "run.json").write_text(json.dumps({"commit": source_commit(), "config": config}, indent=2))
        self.progress = tqdm(
            desc=out.name, total=config["steps"], initial=done, unit="step", unit_scale=True, mininterval=2.0
        )
        self._writer = SummaryWriter(str(out / "logs"), purge_step=done + 1)
        self._last = done, time.perf_counter()

    def report(self, steps: int, figures: dict[str, float], tally: Counter[str]) -> None:
        figures = figures | {"success": 0.0, "time_to_goal": tally.pop("seconds", 0.0) / max(tally["success"], 1)}
        figures |= {name: count / tally.total() for name, count in tally.items()}
        figures["steps_per_second"] = (steps - self._last[0]) / (time.perf_counter() - self._last[1])
        self._last = steps, time.perf_counter()
        tally.clear()
        for name, value in figures.items():
            self._writer.add_scalar(name, value, steps)
        self._writer.flush()
        self.progress.set_postfix({name: figures[name] for name in ("success", "time_to_goal", "entropy")})

    def close(self) -> None:
        self.progress.close()
        self._writer.close()
