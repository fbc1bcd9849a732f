"""convoy's `unet` preset in PyTorch, with the same tensor names."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

WIDTHS = (32, 64, 128, 256)


class Unet(nn.Module):  # type: ignore[misc]
    def __init__(self, axes: int, inputs: int, outputs: int, widths: Sequence[int] = WIDTHS) -> None:
        super().__init__()
        conv, norm, up, pool = (
            getattr(nn, f"{name}{axes}d") for name in ("Conv", "BatchNorm", "ConvTranspose", "MaxPool")
        )

        def block(source: int, width: int) -> nn.Module:
            return nn.Sequential(
                conv(source, width, 3, padding=1, bias=False), norm(width), nn.ReLU(inplace=True),
                conv(width, width, 3, padding=1, bias=False), norm(width), nn.ReLU(inplace=True),
            )  # fmt: skip

        rising = widths[::-1]
        self.pool = pool(2)
        self.down = nn.ModuleList(map(block, [inputs, *widths], widths))
        self.up = nn.ModuleList(up(source, width, 2, 2) for source, width in zip(rising, rising[1:]))
        self.decode = nn.ModuleList(block(2 * width, width) for width in rising[1:])
        self.head = conv(widths[0], outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.down[0](x)]
        for down in self.down[1:]:
            skips.append(down(self.pool(skips[-1])))
        x = skips.pop()
        for up, decode in zip(self.up, self.decode):
            x, skip = up(x), skips.pop()
            if x.shape != skip.shape:
                ends = [whole - part for whole, part in zip(skip.shape[2:], x.shape[2:])]
                x = nn.functional.pad(x, [amount for end in reversed(ends) for amount in (0, end)])
            x = decode(torch.cat([skip, x], 1))
        return self.head(x)
