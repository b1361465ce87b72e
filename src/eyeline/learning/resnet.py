"""ResNet-18, whole or with blocks left out, named as the ImageNet weights name it."""

from safetensors.torch import load_file
from torch import Tensor, nn

from eyeline.inference import registry

WIDTHS = (64, 128, 256, 512)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class ResNet(nn.Sequential):
    def __init__(self, blocks: tuple[int, ...]) -> None:
        super().__init__()
        self.add_module("conv1", nn.Conv2d(3, 64, 7, 2, 3, bias=False))
        self.add_module("bn1", nn.BatchNorm2d(64))
        self.add_module("act1", nn.ReLU(inplace=True))
        self.add_module("maxpool", nn.MaxPool2d(3, 2, 1))
        for stage, count in enumerate(blocks):
            width = WIDTHS[stage]
            rest = (Block(width, width) for _ in range(count - 1))
            self.add_module(f"layer{stage + 1}", nn.Sequential(Block(WIDTHS[max(stage - 1, 0)], width), *rest))
        self.channels, self.stride = WIDTHS[len(blocks) - 1], 2 ** (len(blocks) + 1)

    @property
    def early_layers(self) -> list[nn.Module]:
        """The stem and the first stage."""
        return list(self)[:5]

    def load_imagenet(self) -> None:
        weights = load_file(registry.fetch(registry.IMAGENET))
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
