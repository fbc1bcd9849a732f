"""Varied networks, none of which convoy has as a preset. It takes them as ONNX files."""

from collections.abc import Callable
from functools import partial

import timm
import torchvision
from torch import Tensor, nn

from workloads import Workload, adam, cross_entropy, images

CLASSES = 100


def wide_mlp() -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 2048), nn.ReLU(inplace=True), nn.Linear(2048, 2048), nn.ReLU(inplace=True), nn.Linear(2048, 10)
    )


def batch_normed_mlp() -> nn.Module:
    layers: list[nn.Module] = []
    for source, width in (101, 1000), (1000, 750), (750, 500):
        layers += [nn.Linear(source, width), nn.BatchNorm1d(width), nn.ReLU(inplace=True), nn.Dropout(0.1)]
    return nn.Sequential(*layers, nn.Linear(500, 7))


class Residual(nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def layer_normed_mlp() -> nn.Module:
    blocks = [Residual(nn.LayerNorm(256), nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256)) for _ in range(4)]
    return nn.Sequential(nn.Linear(54, 256), *blocks, nn.LayerNorm(256), nn.Linear(256, 7))


def signal_net() -> nn.Module:
    """A 1-D network, as for twelve leads of an electrocardiogram."""
    layers: list[nn.Module] = []
    for source, channels, size, stride in (12, 64, 15, 2), (64, 64, 7, 1), (64, 128, 7, 2), (128, 256, 5, 2):
        layers += [nn.Conv1d(source, channels, size, stride, size // 2, bias=False), nn.BatchNorm1d(channels)]
        layers += [nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(256, 5))


def odd_net() -> nn.Module:
    """No channel count or size is a multiple of anything."""
    return nn.Sequential(
        nn.Conv2d(5, 23, 5, padding=2), nn.LeakyReLU(inplace=True), nn.Conv2d(23, 45, 3), nn.GroupNorm(5, 45),
        nn.SiLU(inplace=True), nn.MaxPool2d(3, 2), nn.Conv2d(45, 91, (3, 5), padding=1), nn.BatchNorm2d(91),
        nn.ReLU(inplace=True), nn.AvgPool2d(2), nn.Conv2d(91, 137, 3, 2), nn.ReLU(inplace=True), nn.Flatten(),
        nn.Linear(137 * 6 * 4, 77), nn.Tanh(), nn.Linear(77, 13),
    )  # fmt: skip


def classifier(model: Callable[[], nn.Module], shape: tuple[int, ...], classes: int, batch_size: int) -> Workload:
    data = partial(images, shape=shape, classes=classes)
    return Workload(
        model, data, batch_size * -(-max(classes, 4 * batch_size) // batch_size), cross_entropy, adam, batch_size
    )


def from_torchvision(name: str, side: int, batch_size: int) -> Workload:
    model = partial(torchvision.models.get_model, name, num_classes=CLASSES)
    return classifier(model, (3, side, side), CLASSES, batch_size)


def from_timm(name: str, side: int, batch_size: int) -> Workload:
    return classifier(partial(timm.create_model, name, num_classes=CLASSES), (3, side, side), CLASSES, batch_size)


ZOO = {
    "wide_mlp_512": classifier(wide_mlp, (784,), 10, 512),
    "wide_mlp_64": classifier(wide_mlp, (784,), 10, 64),
    "batch_normed_mlp": classifier(batch_normed_mlp, (101,), 7, 256),
    "layer_normed_mlp": classifier(layer_normed_mlp, (54,), 7, 128),
    "signal_net": classifier(signal_net, (12, 1000), 5, 48),
    "odd_net": classifier(odd_net, (5, 61, 47), 13, 50),
    "resnet18": from_torchvision("resnet18", 224, 32),
    "resnet34": from_torchvision("resnet34", 128, 4),
    "resnet50": from_torchvision("resnet50", 160, 32),
    "resnext50_32x4d": from_torchvision("resnext50_32x4d", 96, 16),
    "vgg11_bn": from_torchvision("vgg11_bn", 224, 8),
    "squeezenet1_1": from_torchvision("squeezenet1_1", 192, 16),
    "mobilenet_v2": from_torchvision("mobilenet_v2", 160, 32),
    "densenet121": from_torchvision("densenet121", 96, 16),
    "convnext_tiny": from_timm("convnext_tiny", 128, 32),
    "efficientnet_b0": from_timm("efficientnet_b0", 128, 16),
    "regnety_008": from_timm("regnety_008", 128, 64),
}
