import json
import os
import subprocess
from pathlib import Path

import pytest


class Cli:
    """Runs the binary and checks its exit status."""

    def __init__(self, binary):
        self.binary = binary

    def call(self, *arguments, stdin=b""):
        command = [self.binary, *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, check=False)

    def text(self, *arguments, **options):
        result = self.call(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout.decode()

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))

    def error(self, *arguments, status=1, **options):
        result = self.call(*arguments, **options)
        assert (result.returncode, result.stdout) == (status, b""), result.stderr
        return result.stderr.decode()


@pytest.fixture
def tenon(tmp_path, monkeypatch):
    """The command line, with an empty folder as the current one."""
    cli = Cli(Path(os.environ["TENON_CLI"]).resolve())
    monkeypatch.chdir(tmp_path)
    return cli


@pytest.fixture(scope="session")
def models():
    return Path(os.environ["TENON_TEST_MODELS"]).resolve()


@pytest.fixture(scope="session")
def minilm():
    return Path(os.environ["TENON_MINILM"]).resolve() / "onnx/model.onnx"
