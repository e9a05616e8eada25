"""Data-parallel training: every worker simulates its own robots, and they average their gradients."""

import atexit
import multiprocessing
import os
import tempfile
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def average_gradients(parameters: Iterable[torch.nn.Parameter]) -> None:
    if world_size() > 1:
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        dist.all_reduce(flat)
        for gradient, total in zip(gradients, flat.split([g.numel() for g in gradients]), strict=True):
            gradient.copy_(total.view_as(gradient) / world_size())


def exit_with_parent() -> None:
    """A worker that outlived its killed command would overwrite the checkpoints of the one that resumes it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _join(index: int, work: Callable[[Any], None], config: Any, group: dict[str, Any]) -> None:
    exit_with_parent()
    dist.init_process_group("gloo", rank=index, **group)
    try:
        work(config)
    finally:
        dist.destroy_process_group()


def run_workers(work: Callable[[Any], None], config: Any, workers: int) -> None:
    """Call `work(config)` in each worker. Under torchrun, its processes are the workers."""
    if "RANK" in os.environ:
        if not dist.is_initialized():  # torchrun's store serves one group, so the stages of a recipe share it
            dist.init_process_group("gloo")
            atexit.register(dist.destroy_process_group)
        work(config)
        dist.barrier()  # so that what the first has written is there for a next stage
    elif workers == 1:
        work(config)
    else:
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        with tempfile.TemporaryDirectory() as folder:
            group = {"init_method": (Path(folder) / "rendezvous").as_uri(), "world_size": workers}
            torch.multiprocessing.spawn(_join, (work, config, group), workers)
