import os
import signal

import pytest

from tests.e2e.harness import Nndyno
from tests.models import onnx

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the tests' own use of ONNX Runtime

# Under `nohup ... &` SIGINT is ignored, and every child would inherit that. No child inherits a handler.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)


@pytest.fixture
def nndyno(tmp_path):
    """The built program, run in the test's own folder."""
    return Nndyno(tmp_path)


@pytest.fixture
def any_model(tmp_path):
    """A valid file, for the fake adapter. It is also what that adapter computes: y = x, on 1x4 floats."""
    return onnx.identity(tmp_path / "net.onnx", "float32", [1, 4])
