"""A convolution that commutes with rotations, on ordinary tensors."""

import warnings

import torch
from e2cnn import gspaces
from e2cnn import nn as enn
from torch import nn
from torch.nn import functional

_MOMENTUM = 0.05


class Layer(nn.Module):
    """Convolution, batch norm and, if `activated`, ReLU.

    Channels come in `rotations` equal groups, which step round as the image turns. e2cnn builds
    the filters. The rest is plain torch, channels last, which trains faster than e2cnn's layers.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        rotations: int,
        kernel: int = 3,
        stride: int = 1,
        activated: bool = True,
    ) -> None:
        super().__init__()
        self.rotations, self.activated = rotations, activated
        self.stride, self.padding = stride, (kernel - stride) // 2
        fields = outputs // rotations
        self.gain, self.bias = nn.Parameter(torch.ones(fields)), nn.Parameter(torch.zeros(fields))
        self.mean, self.variance = nn.Buffer(torch.zeros(fields)), nn.Buffer(torch.ones(fields))
        self.convolution = _convolution(inputs, outputs, rotations, kernel)

    def filters(self) -> torch.Tensor:
        if self.rotations == 1:
            return self.convolution.weight
        # e2cnn keeps each field's rotations together; here each rotation's fields are.
        filters = self.convolution.expand_parameters()[0]
        filters = filters.unflatten(0, (-1, self.rotations)).transpose(0, 1).flatten(0, 1)
        if filters.shape[1] > 1:
            filters = filters.unflatten(1, (-1, self.rotations)).transpose(1, 2).flatten(1, 2)
        return filters

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        filters = self.filters().to(memory_format=torch.channels_last)
        features = functional.conv2d(features, filters, None, self.stride, self.padding)
        features = features.contiguous(memory_format=torch.channels_last)
        mean, variance = self._statistics(features) if self.training else (self.mean, self.variance)
        scale, shift = self._normalisation(mean, variance)
        features = torch.addcmul(shift[:, None, None], features, scale[:, None, None])
        return features.relu_() if self.activated else features

    @torch.no_grad()
    def export(self) -> nn.Module:
        """Return one plain convolution with the batch norm folded in."""
        filters, (scale, shift) = self.filters(), self._normalisation(self.mean, self.variance)
        outputs, inputs, kernel, _ = filters.shape
        plain = nn.Conv2d(inputs, outputs, kernel, self.stride, self.padding)
        plain.weight, plain.bias = (
            nn.Parameter(filters * scale[:, None, None, None]),
            nn.Parameter(shift),
        )
        return nn.Sequential(plain, nn.ReLU()) if self.activated else plain

    def _statistics(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each field's mean and variance. Its rotations must share them."""
        pixels = features.movedim(1, 3).reshape(-1, features.shape[1]).float()
        moments = torch.stack([pixels.sum(dim=0), (pixels * pixels).sum(dim=0)]) / len(pixels)
        mean, square = moments.unflatten(1, (self.rotations, -1)).mean(dim=1)
        variance = (square - mean**2).clamp(min=0)
        self.mean.lerp_(mean.detach(), _MOMENTUM)
        self.variance.lerp_(variance.detach(), _MOMENTUM)
        return mean, variance

    def _normalisation(
        self, mean: torch.Tensor, variance: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        scale = self.gain * torch.rsqrt(variance + 1e-5)
        return scale.repeat(self.rotations), (self.bias - scale * mean).repeat(self.rotations)


class _UncachedConvolution(enn.R2Conv):
    """In eval mode e2cnn caches its filters, and they go stale when weights are loaded."""

    def train(self, mode: bool = True) -> "_UncachedConvolution":
        return self


def _convolution(inputs: int, outputs: int, rotations: int, kernel: int) -> enn.R2Conv:
    if rotations == 1:
        return nn.Conv2d(inputs, outputs, kernel, bias=False)
    space = gspaces.Rot2dOnR2(rotations)
    source, result = (
        enn.FieldType(space, [space.regular_repr] * (count // rotations) or [space.trivial_repr])
        for count in (inputs, outputs)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "indexing with dtype torch.uint8")
        convolution = _UncachedConvolution(source, result, kernel, bias=False, initialize=False)
    # He's initialisation. e2cnn's own loops over every weight, for minutes at ResNet's size.
    with torch.no_grad():
        convolution.weights.normal_()
        spread = convolution.expand_parameters()[0].std()
        convolution.weights *= (2 / (inputs * kernel**2)) ** 0.5 / spread
    del convolution.filter
    return convolution
