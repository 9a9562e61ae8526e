"""ReEDNet, a rotation-equivariant encoder-decoder, under CrackDet's oriented head."""

import copy
import warnings

import torch
from e2cnn import gspaces
from e2cnn import nn as enn
from torch import nn

from crackdet_ros.head import HEAT

ROTATIONS = 4
HEAD_WIDTH = 32
_INITIAL_HEAT_LOGIT = -4.0  # Nearly every cell is background.


def _fields(channels: int) -> enn.FieldType:
    space = gspaces.Rot2dOnR2(ROTATIONS)
    if channels == 1:
        return enn.FieldType(space, [space.trivial_repr])
    return enn.FieldType(space, [space.regular_repr] * (channels // ROTATIONS))


class EquivariantLayer(nn.Module):
    """Convolution, batch norm and ReLU that commute with quarter turns, on plain tensors."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        source, result = _fields(inputs), _fields(outputs)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "indexing with dtype torch.uint8")
            convolution = enn.R2Conv(
                source, result, kernel, (kernel - stride) // 2, stride, bias=False
            )
        self.layers = enn.SequentialModule(convolution, enn.InnerBatchNorm(result))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.layers(enn.GeometricTensor(features, self.layers.in_type)).tensor)

    def export(self) -> nn.Module:
        # Going through train mode makes e2cnn rebuild its filters from the current weights.
        return nn.Sequential(self.layers.train().eval().export(), nn.ReLU())


class ReEDNet(nn.Module):
    """`widths` gives the channels at strides 2, 4, 8 and so on; features come out at `stride`.

    Only a 4x4 strided convolution, 2x2 pooling and doubling change the resolution, because on even
    sizes a strided 3x3 layer is not equivariant.
    """

    def __init__(self, widths: tuple[int, ...], stride: int) -> None:
        super().__init__()
        output_level = stride.bit_length() - 2
        self.stem = EquivariantLayer(1, widths[0], kernel=4, stride=2)
        self.encoder = nn.ModuleList()
        for level in range(1, len(widths)):
            layers = [nn.MaxPool2d(2), EquivariantLayer(widths[level - 1], widths[level])]
            if level > output_level:  # Depth is cheap at the coarse levels.
                layers.append(EquivariantLayer(widths[level], widths[level]))
            self.encoder.append(nn.Sequential(*layers))
        levels = range(len(widths) - 2, output_level - 1, -1)
        self.narrowers = nn.ModuleList(
            EquivariantLayer(widths[i + 1], widths[i], 1) for i in levels
        )
        self.mixers = nn.ModuleList(EquivariantLayer(widths[i], widths[i]) for i in levels)
        self.output_width = widths[output_level]

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        skips = [self.stem(image)]
        for stage in self.encoder:
            skips.append(stage(skips[-1]))
        features = skips.pop()
        for narrow, mix in zip(self.narrowers, self.mixers, strict=True):
            features = mix(skips.pop() + nn.functional.interpolate(narrow(features), None, 2.0))
        return features


class CrackDet(nn.Module):
    """The backbone and one head, whose channels `crackdet_ros.head` describes."""

    def __init__(self, widths: tuple[int, ...], stride: int, classes: int) -> None:
        super().__init__()
        self.backbone = ReEDNet(widths, stride)
        last = nn.Conv2d(HEAD_WIDTH, HEAT.start + classes, 1)
        self.head = nn.Sequential(
            nn.Conv2d(self.backbone.output_width, HEAD_WIDTH, 1), nn.ReLU(), last
        )
        assert last.bias is not None
        last.bias.data[HEAT] = _INITIAL_HEAT_LOGIT

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.head(self.backbone(image))

    def export(self) -> nn.Module:
        """Return a copy made of plain torch layers, in eval mode."""
        plain = copy.deepcopy(self.train())  # e2cnn layers can be copied only in train mode.
        for parent in list(plain.modules()):
            for name, child in parent.named_children():
                if isinstance(child, EquivariantLayer):
                    setattr(parent, name, child.export())
        return plain.eval()
