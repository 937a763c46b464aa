"""What can be checked of GPUs and clusters without one."""

import os
import socket
import subprocess
import sys
import warnings
from types import SimpleNamespace

import psutil
import pytest
import torch

from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.train.ranks import uses_gpu
from hanying.pipeline.system import network
from hanying.pipeline.system.gpus import torch_devices
from support.commands import ROOT


def test_the_check_script_passes_in_bf16():
    arguments = ["--shapes", "toy", "--updates", "5", "--precision", "bf16", "--no-compile"]
    done = subprocess.run([sys.executable, ROOT / "benchmarks/gpu.py", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "in bf16" in done.stdout
    assert "toy: nn.Transformer:" in done.stdout


def test_gpus_whose_driver_is_too_old_are_an_error_that_names_the_cure(monkeypatch, caplog):
    def is_available():
        warning = (
            "CUDA initialization: The NVIDIA driver on your system is too old (found version 12040). Please update"
        )
        warnings.warn(warning, stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    with pytest.raises(HanyingError, match=r"(?s)8 GPUs.*found version 12040.*pip install.*train.device=cpu"):
        uses_gpu(TrainConfig())
    with pytest.raises(HanyingError, match="found version 12040"):
        torch_devices("cuda")
    assert not uses_gpu(TrainConfig(device="cpu"))
    assert torch_devices(None) == [torch.device("cpu")] and "found version 12040" in caplog.text


@pytest.mark.parametrize(
    ("main_node", "several_nodes", "expected"),
    [("far", True, "ib0"), ("here", True, "eth0"), ("here", False, "lo"), ("127.0.0.1", True, "lo")],
)
def test_gloo_gets_the_interface_that_reaches_the_main_node(monkeypatch, main_node, several_nodes, expected):
    names = {"far": "10.1.0.1", "here": "127.0.1.1", "127.0.0.1": "127.0.0.1"}
    routes = {"10.1.0.1": "10.1.0.7", "127.0.0.1": "127.0.0.1", "127.0.1.1": "127.0.0.1"}
    own = {"lo": "127.0.0.1", "eth0": "172.16.0.7", "ib0": "10.1.0.7"}
    monkeypatch.setattr(socket, "gethostbyname", names.get)
    monkeypatch.setattr(network, "_own_address_towards", lambda address: routes.get(address, own["eth0"]))
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {key: [SimpleNamespace(address=own[key])] for key in own})
    assert network.interface_towards(main_node, several_nodes) == expected


def test_the_slurm_script_passes_its_cores_and_arguments_on(tmp_path):
    programs = {
        "scontrol": "echo node-a; echo node-b",
        "srun": 'while [[ $1 == --* ]]; do echo "$1"; shift; done; SLURM_NODEID=1 exec "$@"',
        "accelerate": 'printf "%s|" "$@"',
    }
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    job = {"JOB_NODELIST": "node-[a,b]", "NNODES": "2", "GPUS_ON_NODE": "8", "JOB_ID": "7", "CPUS_PER_TASK": "32"}
    env = {f"SLURM_{name}": value for name, value in job.items()}
    env |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HANYING_ARTIFACTS": "store"}
    command = ["bash", ROOT / "configs/accelerate/slurm.sbatch", "my config.yaml"]
    output = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    assert "--cpus-per-task=32\n" in output
    assert "--num_processes|16|--machine_rank|1|--main_process_ip|node-a|" in output
    assert output.endswith("hanying.train|my config.yaml|")
