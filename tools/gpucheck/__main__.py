"""Checks and times the CUDA back end. Run it in the folder that `make gpu-check` builds."""

import argparse
import importlib.util
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KIT = Path(__file__).resolve().parents[1]
PARTS = ("cases", "tests", "sanitizer", "models", "timing")
MODELS = ("MiniLM", "ResNet-50", "distilgpt2")
TIMED = MODELS[:2]
LONGEST_SECONDS = 300


def use_pytorchs_libraries() -> None:
    spec = importlib.util.find_spec("nvidia")
    packages = spec.submodule_search_locations if spec else None
    folders = [str(folder) for package in packages or [] for folder in Path(package).glob("*/lib")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join([*folders, *filter(None, [os.getenv("LD_LIBRARY_PATH")])])


def commands_for(parts: list[str], work: Path) -> dict[str, list[str]]:
    tests = str(KIT / "bin/tenon_device_test")
    sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--print-limit=5"]
    commands = {}
    if {"models", "timing"} & set(parts):
        for name in MODELS:
            commands[f"export of {name}"] = [
                sys.executable,
                "-m",
                "gpucheck.networks",
                name,
                f"{work}/{name}.onnx",
            ]
    if "cases" in parts:
        options = ["--device=cuda:0", "--every-kernel", f"--expected-failures={work}/expected_failures.txt"]
        commands["operator cases"] = [str(KIT / "bin/tenon_cases"), *options, str(work / "cases")]
    if "tests" in parts:
        commands["device tests"] = [tests, "--gtest_brief=1", "--gtest_filter=AnyDevice*"]
    if "sanitizer" in parts:
        for tool, chosen in (
            ("memcheck", "AnyDeviceRaces.*"),
            ("memcheck", "AnyDevice/*:AnyDevice.*"),
            ("racecheck", "AnyDevice/*Attention*:AnyDevice/*ByBlocks"),
        ):
            line = [*sanitizer, f"--tool={tool}", tests, "--gtest_brief=1", f"--gtest_filter={chosen}"]
            commands[f"{tool} of {chosen}"] = line
    return commands


def run_command(name: str, command: list[str]) -> tuple[bool, str]:
    start = time.monotonic()
    line = ["timeout", "--signal=KILL", str(LONGEST_SECONDS), *command]
    result = subprocess.run(
        line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    has_passed = result.returncode == 0
    shown = result.stdout.splitlines()[-2:] if has_passed else result.stdout.splitlines()
    details = "" if has_passed and name.startswith("export") else "".join(f"\n    {each}" for each in shown)
    return has_passed, f"{name}: status {result.returncode}, {time.monotonic() - start:.0f} s{details}"


def report(outcome: tuple[bool, str]) -> bool:
    print("ok  " if outcome[0] else "FAIL", outcome[1], flush=True)
    return outcome[0]


def check(parts: list[str], work: Path) -> bool:
    use_pytorchs_libraries()
    os.environ["TENON_CUDA_LIBRARY"] = str(KIT / "lib/libtenon_cuda.so")
    with tarfile.open(KIT / "data.tar.xz") as archive:
        archive.extractall(work, filter="data")
    os.environ.update(
        TENON_TEST_MODELS=str(work / "test-models"), ORT_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1"
    )
    with ThreadPoolExecutor(16) as pool:
        running = {
            name: pool.submit(run_command, name, line) for name, line in commands_for(parts, work).items()
        }
        # PyTorch is slow to import, so that overlaps with the commands.
        import torch

        from gpucheck import models, networks

        versions = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
        print(f"{torch.cuda.get_device_name()}, {versions}", flush=True)
        workloads = []
        for name in MODELS if {"models", "timing"} & set(parts) else ():
            network = networks.build(name)
            network.module.cuda()
            for batch in models.TARGETS:
                workloads.append(
                    (name, models.Workload(KIT / "bin/tenon", work / f"{name}.onnx", network, batch))
                )
        results = [report(job.result()) for name, job in running.items() if name.startswith("export")]
        comparisons = [pool.submit(models.compare, *each) for each in workloads if "models" in parts]
        results += [report(job.result()) for name, job in running.items() if not name.startswith("export")]
        results += [report(job.result()) for job in comparisons]

    if "timing" in parts:
        print("| Model | Batch | Precision | Tenon, ms | PyTorch, ms | Ratio | Target |\n|" + "---|" * 7)
        for precision in models.TOLERANCES:
            for name, workload in workloads:
                if name in TIMED:
                    print(models.timing_row(name, workload, precision), flush=True)
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--work", type=Path, help="a folder to keep the models and cases in")
    arguments = parser.parse_args()
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as temporary:
        has_passed = check(arguments.only, (arguments.work or Path(temporary)).resolve())
    print(f"{'Passed' if has_passed else 'FAILED'} in {time.monotonic() - start:.0f} s")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
