"""Prints ConvNeXt V2 Atto (Woo et al., 2023) in mxc's IR, with random weights."""

from itertools import count

STAGES = ((40, 2), (80, 2), (160, 6), (320, 2))  # Channels, and blocks.
CLASSES = 1000

numbers = count()
seeds = count()


def node(text: str, source: str = "") -> str:
    name = f"%{next(numbers)}"
    print(f"  {name} = {text}" + (f' from "{source}"' if source else ""))
    return name


def weight(*shape: int, mean: float = 0, spread: float = 0.5) -> str:
    low, high = mean - spread, mean + spread
    return node(f"constant f32{list(shape)} random({next(seeds)}, {low:g}, {high:g})")


def linear(x: str, inputs: int, outputs: int, source: str) -> str:
    matrix = weight(inputs, outputs, spread=inputs**-0.5)
    return node(f"linear {x}, {matrix}, {weight(outputs)}", source)


def conv(x: str, inputs: int, outputs: int, taps: int, source: str, depthwise: bool = False) -> str:
    """A depthwise one keeps the image's size. The others take patches that do not overlap."""
    stride, pad, groups = (1, taps // 2, inputs) if depthwise else (taps, 0, 1)
    depth = inputs // groups
    filters = weight(outputs, depth, taps, taps, spread=depth**-0.5 / taps)
    window = (
        f"strides = {[stride] * 2}, dilations = [1, 1], "
        f"pads_before = {[pad] * 2}, pads_after = {[pad] * 2}, groups = {groups}"
    )
    return node(f"conv {x}, {filters}, {weight(outputs)} {{{window}}}", source)


def layer_norm(x: str, channels: int, source: str) -> str:
    scale, shift = weight(channels, mean=1), weight(channels)
    return node(f"layer_norm {x}, {scale}, {shift} {{epsilon = 1e-6}}", source)


def global_response_norm(x: str, channels: int, source: str) -> str:
    gamma, beta = weight(1, 1, 1, channels), weight(1, 1, 1, channels)
    squares = node(f"mul {x}, {x}", source)
    sums = node(f"reduce {squares} {{kind = sum, axes = [1, 2]}}", source)
    norms = node(f"sqrt {sums}", source)
    mean = node(f"reduce {norms} {{kind = mean, axes = [3]}}", source)
    divisor = node(f"add {mean}, 1e-6", source)
    shares = node(f"div {norms}, {divisor}", source)
    y = node(f"mul {x}, {shares}", source)
    y = node(f"mul {gamma}, {y}", source)
    y = node(f"add {y}, {beta}", source)
    return node(f"add {y}, {x}", source)


def block(x: str, channels: int, name: str) -> str:
    y = conv(x, channels, channels, 7, f"{name}/depthwise", depthwise=True)
    y = layer_norm(y, channels, f"{name}/norm")
    y = linear(y, channels, 4 * channels, f"{name}/up")
    y = node(f"gelu {y}", f"{name}/gelu")
    y = global_response_norm(y, 4 * channels, f"{name}/grn")
    y = linear(y, 4 * channels, channels, f"{name}/down")
    return node(f"add {x}, {y}", f"{name}/residual")


def main() -> None:
    print("mxir 1\ngraph(%image: f32[batch, 224, 224, 3]) -> (logits) {")
    width = STAGES[0][0]
    x = layer_norm(conv("%image", 3, width, 4, "stem/conv"), width, "stem/norm")
    blocks = count()
    for stage, (channels, depth) in enumerate(STAGES):
        if stage > 0:
            x = layer_norm(x, width, f"stage.{stage}/norm")
            x = conv(x, width, channels, 2, f"stage.{stage}/conv")
        width = channels
        for _ in range(depth):
            x = block(x, width, f"block.{next(blocks)}")
    x = node(f"reduce {x} {{kind = mean, axes = [1, 2]}}", "head/pool")
    x = node(f"reshape {x} {{shape = [batch, {width}]}}", "head/pool")
    x = linear(layer_norm(x, width, "head/norm"), width, CLASSES, "head/classifier")
    print(f"  yield {x}\n}}")


if __name__ == "__main__":
    main()
