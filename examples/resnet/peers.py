"""Makes torchvision's ResNet-18, and the faster forms of it that the example is timed beside."""

import copy
from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

Tensor = Any
Model = Any
Network = Callable[[Tensor], Tensor]


def pretrained(path: str) -> Model:
    from safetensors.torch import load_file

    model = torchvision.models.resnet18()
    model.load_state_dict(load_file(path))
    return model.eval()


def seeded() -> Model:
    """Gives random weights. A new batch norm does nothing, so its numbers are made random too."""
    torch.manual_seed(0)
    model = torchvision.models.resnet18()
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            torch.nn.init.normal_(norm.running_mean, std=0.2)
            torch.nn.init.normal_(norm.bias, std=0.2)
            torch.nn.init.uniform_(norm.running_var, 0.5, 1.5)
            torch.nn.init.uniform_(norm.weight, 0.5, 1.5)
    return model.eval()


def as_input(images: Tensor) -> Tensor:
    return images.to(torch.float16, memory_format=torch.channels_last)


def fold_norms(model: Model) -> Model:
    """Gives a copy in f16 with channels last, whose batch norms are part of its convolutions."""
    model = copy.deepcopy(model)
    for parent in list(model.modules()):
        children = list(parent.named_children())
        for (name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):
            if isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, torch.nn.Identity())
    return model.to(torch.float16, memory_format=torch.channels_last)


def folded(model: Model) -> Network:
    model = fold_norms(model)
    return lambda images: model(as_input(images))


def fused(model: Model) -> Network:
    """Works like `folded`, but has cuDNN add each bias and residual and apply each ReLU."""
    model = fold_norms(model)
    blocks = [*model.layer1, *model.layer2, *model.layer3, *model.layer4]

    def layer(conv: Model, x: Tensor, residual: Tensor = None) -> Tensor:
        rest = (conv.bias, conv.stride, conv.padding, conv.dilation, 1)
        if residual is None:
            return torch.cudnn_convolution_relu(x, conv.weight, *rest)
        return torch.cudnn_convolution_add_relu(x, conv.weight, residual, 1, *rest)

    def network(images: Tensor) -> Tensor:
        x = functional.max_pool2d(layer(model.conv1, as_input(images)), 3, 2, 1)
        for block in blocks:
            residual = x if block.downsample is None else block.downsample[0](x)
            x = layer(block.conv2, layer(block.conv1, x), residual)
        return model.fc(x.mean((2, 3)))

    return network
