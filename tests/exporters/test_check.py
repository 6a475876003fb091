"""`nndyno.check` on what PyTorch's two ONNX exporters write. Each fault is planted in the module, after the export."""

import copy
import warnings

import numpy as np
import pytest
import torch
from torch import nn

import nndyno


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, 3, padding=1)
        self.bn1, self.relu, self.gain = nn.BatchNorm2d(4), nn.ReLU(inplace=True), 0.5
        self.bn1.running_mean.normal_()

    def forward(self, x):
        return self.relu(x + self.conv2(self.gain * self.relu(self.bn1(self.conv1(x)))))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.blocks = nn.Conv2d(3, 4, 3), nn.Sequential(Block(), Block())
        self.drop, self.extra = nn.Dropout(), nn.Identity()
        self.encoder = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.head, self.temperature = nn.Linear(4, 5), 2.0

    def forward(self, image):
        features = self.encoder(self.extra(self.blocks(self.stem(image))).flatten(2).transpose(1, 2))
        return {"logits": self.head(self.drop(features.mean(1))) / self.temperature, "features": features}


@pytest.fixture(scope="module", params=[True, False], ids=["dynamo", "torchscript"])
def exported(request, tmp_path_factory):
    torch.manual_seed(0)
    net, samples = Net().eval(), [torch.randn(1, 3, 8, 8) for _ in range(3)]
    file = tmp_path_factory.mktemp("export") / "net.onnx"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(net, (samples[0],), file, dynamo=request.param, input_names=["pixels"])
    return file, net, samples


def test_a_sound_export_passes_and_the_module_is_left_as_it_was(exported):
    file, net, samples = exported
    net = copy.deepcopy(net).train()
    net.head.eval()
    before = copy.deepcopy(net.state_dict())
    checked = nndyno.check(file, net, [{"pixels": each.numpy()} for each in samples], on=["onnxruntime", "openvino"])
    assert (checked.passed, checked.module, len(checked.results)) == (True, None, 2), checked
    assert net.training and not net.head.training
    assert all(torch.equal(value, before[name]) for name, value in net.state_dict().items())


@pytest.mark.parametrize(
    "name", ["stem", "blocks.0.conv2", "blocks.1.conv1", "encoder.linear2", "encoder.norm1", "head"]
)
def test_other_weights_are_traced_to_their_module(exported, name):
    file, net, samples = exported
    net = copy.deepcopy(net)
    net.get_submodule(name).weight.data[0] *= 1.5
    checked = nndyno.check(file, net, samples)
    assert (checked.passed, checked.module) == (False, name), checked


def test_a_folded_batch_norm_is_named_beside_its_convolution(exported):
    file, net, samples = exported
    net = copy.deepcopy(net)
    net.blocks[1].bn1.running_var *= 2
    checked = nndyno.check(file, net, samples)
    assert "blocks.1.conv1 or blocks.1.bn1" in str(checked) and checked.module == "blocks.1.conv1"


@pytest.mark.parametrize(("name", "attribute"), [("blocks.1", "gain"), ("", "temperature")])
def test_code_between_submodules_is_blamed_on_their_parent(exported, name, attribute):
    file, net, samples = exported
    net = copy.deepcopy(net)
    setattr(net.get_submodule(name), attribute, 0.7)
    checked = nndyno.check(file, net, samples)
    assert (checked.passed, checked.module) == (False, name), checked


def test_a_module_that_the_export_lacks_is_named(exported):
    file, net, samples = exported
    net = copy.deepcopy(net)
    net.extra = nn.Tanh()
    assert nndyno.check(file, net, samples).module == "extra"


class Clipped(nn.Module):
    """A trace keeps only the branch that its example took."""

    def forward(self, x):
        return x / 10 if x.max() > 5 else x * 2


def test_the_sample_that_fails_is_the_one_traced(tmp_path):
    net = nn.Sequential(nn.Linear(4, 4), Clipped(), nn.Linear(4, 2)).eval()
    nn.init.eye_(net[0].weight)
    samples = [np.full((1, 4), value) for value in (0.1, 0.2, 50.0, 0.3)]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(net, (torch.zeros(1, 4),), tmp_path / "net.onnx", dynamo=False)
    assert nndyno.check(tmp_path / "net.onnx", net, samples[:2]).passed
    assert nndyno.check(tmp_path / "net.onnx", net, samples).module == "1"


def test_a_fused_path_that_differs_is_not_blamed_on_a_module(tmp_path):
    """PyTorch's fast path for this layer leaves out GELU's approximation, and is off while the layer has hooks."""
    torch.manual_seed(0)
    net = nn.Sequential(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True, activation=nn.GELU("tanh"))).eval()
    net[0].linear1.weight.data *= 4
    sample = torch.randn(1, 64, 4)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(net, (sample,), tmp_path / "net.onnx", dynamo=False)
    checked = nndyno.check(tmp_path / "net.onnx", net, [sample], atol=1e-5)
    assert (checked.passed, checked.module) == (False, None) and "while their layers are watched" in str(checked)


def test_no_module_is_named_where_the_names_do_not_allow(exported):
    file, net, samples = exported
    wrapped = nn.Sequential(copy.deepcopy(net))
    wrapped[0].temperature = 1
    checked = nndyno.check(file, wrapped, samples)
    assert (checked.passed, checked.module) == (False, None) and "do not bear their names" in str(checked)
