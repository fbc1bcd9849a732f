"""Networks that together use every op and setting, for samples of SHAPE. Each is a list of layers without a head."""

import random

SHAPE = (4, 7, 9)

LINE = "reshape { shape: [4, -1] }"
ROW = "flatten {}"
VOLUME = "reshape { shape: [4, 3, 7, 3] }"
FIVE_AXES = "reshape { shape: [4, 1, 7, 3, 3] }"
WIDEN = "scale { slope: 3 }"  # so that an activation sees all its pieces

ACTIVATIONS = [
    *(f"{name} {{}}" for name in ("relu", "elu", "tanh", "sigmoid", "gelu", "gelu_tanh", "silu", "leaky_relu")),
    *(f"{name} {{}}" for name in ("hard_swish", "hard_sigmoid", "clip", "scale", "dropout")),
    "elu { alpha: 0.3 }",
    "leaky_relu { slope: 0.4 }",
    "hard_sigmoid { slope: 0.2 offset: 0.4 }",
    "hard_sigmoid { slope: -0.5 }",
    "clip { min: -1 }",
    "clip { max: 0.5 }",
    "clip { min: 0 max: 6 }",
    "scale { slope: -2 offset: 1.5 }",
    "scale { offset: 1.5 }",
    "dropout { rate: 0.3 }",
]

NORMS = [
    "batch_norm {}",
    "batch_norm { epsilon: 0.3 momentum: 0.7 }",
    "layer_norm {}",
    "layer_norm { epsilon: 0.3 affine: false }",
    "group_norm { groups: 2 }",
    "group_norm { groups: 4 epsilon: 0.3 }",
    "group_norm { groups: 1 affine: false }",
    "softmax {}",
]

LINEAR = [
    [ROW, "dense { outputs: 5 }"],
    [ROW, "dense { outputs: 5 bias: false }"],
    ["conv { channels: 6 kernel: 3 padding: 1 he_init: true }"],
    ["conv { channels: 6 kernel: [2, 3] stride: [2, 1] dilation: [1, 2] bias: false }"],
    ["conv { channels: 6 kernel: 2 padding: [0, 3] end_padding: [1, 0] groups: 2 }"],
    ["conv { channels: 8 kernel: 3 groups: 4 }"],
    [LINE, "conv1d { channels: 6 kernel: 3 stride: 2 dilation: 2 padding: 1 end_padding: 3 groups: 2 }"],
    [VOLUME, "conv3d { channels: 6 kernel: 3 padding: 1 }"],
    [VOLUME, "conv3d { channels: 6 kernel: [1, 3, 2] stride: 2 dilation: [1, 2, 1] end_padding: [1, 0, 2] groups: 2 }"],
    ["conv_transpose { channels: 3 kernel: 2 stride: 2 }"],
    ["conv_transpose { channels: 6 kernel: [3, 2] stride: [2, 3] padding: 1 output_padding: [1, 2] groups: 2 }"],
    ["conv_transpose { channels: 2 kernel: 3 dilation: 2 padding: 2 output_padding: [2, 1] bias: false }"],
    [LINE, "conv_transpose1d { channels: 2 kernel: 4 stride: 2 padding: 1 end_padding: 2 output_padding: 3 }"],
    [VOLUME, "conv_transpose3d { channels: 2 kernel: [2, 3, 1] stride: 2 padding: [0, 1, 0] output_padding: 1 }"],
]

POOLS = [
    *([before, f"global_{kind}_pool {{}}"] for before in (WIDEN, LINE, FIVE_AXES) for kind in ("max", "avg")),
    *(
        [f"{kind}_pool {{ {settings} }}"]
        for kind in ("max", "avg")
        for settings in (
            "kernel: 2",
            "kernel: 3 stride: 2 padding: 1",
            "kernel: 2 ceil_mode: true",
            "kernel: 2 padding: 1 ceil_mode: true",  # a last place would start after the input
            "kernel: [3, 4] stride: 3 padding: 1 ceil_mode: true",  # and here it hangs over the padding
            "kernel: [2, 3] stride: 1 dilation: 2 end_padding: [1, 0]",
            "kernel: 2 stride: 3 dilation: 4 padding: 3 ceil_mode: true",  # the padding is wider than the kernel
        )
    ),
    ["avg_pool { kernel: 3 stride: 2 padding: 1 ceil_mode: true count_padding: false }"],
    ["avg_pool { kernel: 3 stride: 2 dilation: 2 padding: 2 count_padding: false }"],
    [LINE, "max_pool1d { kernel: 4 stride: 3 padding: 1 dilation: 2 ceil_mode: true }"],
    [LINE, "avg_pool1d { kernel: 4 padding: 1 ceil_mode: true }"],
    *(
        [VOLUME, f"{kind}_pool3d {{ {settings} }}"]
        for kind in ("max", "avg")
        for settings in (
            "kernel: 2 ceil_mode: true",
            "kernel: [2, 4, 3] stride: [2, 3, 2] padding: 1 ceil_mode: true",
            "kernel: 2 stride: [1, 3, 1] dilation: [1, 4, 2] padding: [0, 3, 1] ceil_mode: true",
        )
    ),
    [VOLUME, "avg_pool3d { kernel: 3 stride: 2 padding: 1 count_padding: false }"],
    *(
        [
            'name: "first" pad { before: [0, 0, 0] after: [-3, 0, 0] }',
            f"scale {{ offset: {offset} }}",
            'name: "mask" relu {}',
            f'input: ["input", "mask"] masked_{kind}_pool {{}}',
        ]
        for kind in ("max", "avg")
        for offset in (0, -2.3)  # the second leaves some samples no item
    ),
]

RESIZES = [
    *(
        [*before, f'resize {{ {amount} mode: "{mode}" }}']
        for mode in ("nearest", "nearest-exact", "linear")
        for before, amount in (
            ([], "scale: 2"),
            ([], "scale: [0.5, 4]"),
            ([], "scale: [1.7, 3]"),
            ([], "size: [14, 18]"),
            ([], "size: [1, 13]"),
            ([LINE], "scale: 0.3333333333333333"),
            ([VOLUME], "scale: [1, 2, 2]"),
            ([VOLUME], "size: [5, 4, 6]"),
        )
    ),
    ['resize { scale: 1.5 mode: "linear" align_corners: true }'],
    ['resize { scale: 2 mode: "linear" coordinates: "asymmetric" }'],
    ['resize { size: [1, 5] mode: "linear" coordinates: "pytorch_half_pixel" }'],
    ['resize { scale: 2 coordinates: "align_corners" rounding: "ceil" }'],
    ['resize { scale: 0.5 coordinates: "half_pixel" rounding: "round_prefer_floor" }'],
]

# For the inputs "momenta", "kind" and "present".
SET_LAYERS = [
    'name: "kinds" input: "kind" embedding { categories: 6 width: 4 }',
    'input: ["momenta", "kinds"] concat {}',
    'name: "items" conv1d { channels: 8 kernel: 1 }',
    'name: "mask" input: "present" reshape { shape: [1, -1] }',
    'name: "mean" input: ["items", "mask"] masked_avg_pool {}',
    'name: "top" input: ["items", "mask"] masked_max_pool {}',
    'input: ["mean", "top"] concat {}',
]

ZEROS_AROUND = "pad { before: [0, 1, 1] }"
MOVES = [
    *([before, "flatten { channels_last: true }"] for before in (WIDEN, LINE, ROW, FIVE_AXES)),
    ["reshape { shape: [6, -1, 3] }", "conv { channels: 2 kernel: 2 }"],
    *([f"transpose {{ axes: {axes} }}"] for axes in ([0, 1, 2], [2, 0, 1], [1, 0, 2])),
    [FIVE_AXES, "transpose { axes: [3, 0, 4, 2, 1] }"],
    ["pad { before: [1, -2, 3] after: [-1, 2, -4] value: 1.5 }"],
    *(
        [*before, f'pad {{ {amounts} mode: "{mode}" }}']
        for mode in ("constant", "reflect", "replicate", "circular")
        for before, amounts in (
            ([], "before: [0, 1, 2]"),
            ([], "before: [2, 0, 8] after: [3, 6, 0]"),
            ([], "before: [1, 0, 0]"),
            ([], "before: [0, 0, 0]"),
            ([ROW], "before: 5 after: 2"),
        )
    ),
    ['pad { before: [4, 17, 0] after: [9, 7, 20] mode: "circular" }'],
    ['pad { before: [5, 9, 0] after: [0, 8, 11] mode: "replicate" }'],
    # Runtimes fold such padding into the window that follows.
    [ZEROS_AROUND, "conv { channels: 2 kernel: 3 }"],
    [ZEROS_AROUND, "max_pool { kernel: 2 }"],
    [ZEROS_AROUND, "dropout {}", "max_pool { kernel: 3 }"],
    [ZEROS_AROUND, "avg_pool { kernel: 3 }"],
    [ZEROS_AROUND, "avg_pool { kernel: 3 padding: 1 count_padding: false }"],
    [ZEROS_AROUND, "avg_pool { kernel: 2 ceil_mode: true }"],
]

SOURCES = [
    'name: "a" input: "input" conv { channels: 4 kernel: 1 }',
    'name: "b" input: "input" global_avg_pool {}',
]
CONSTANTS = [
    'name: "c" constant { shape: [4, 1, 9] value: 0.5 trained: true }',
    'name: "d" constant { shape: [1, 7, 9] value: 2 }',
]
JOINS = [
    *(
        layers
        for join in ("add {}", "multiply {}")
        for layers in (
            [*SOURCES, f'input: ["b", "a", "input", "a"] {join}'],
            [*CONSTANTS, f'input: ["c", "d", "input"] {join}'],
            [*CONSTANTS, f'input: ["c", "d"] {join}', 'name: "e" softmax {}', f'input: ["input", "e"] {join}'],
        )
    ),
    *([SOURCES[0], f'input: ["a", "input", "a"] concat {{ axis: {axis} }}'] for axis in range(3)),
    [CONSTANTS[0], 'input: ["c", "input"] concat { axis: 1 }'],
    [CONSTANTS[1], 'name: "e" input: ["d", "d"] concat {}', 'input: ["input", "e", "d"] concat {}'],
    [CONSTANTS[0], "conv { channels: 4 kernel: 1 }", 'name: "e" tanh {}', 'input: ["input", "e"] concat { axis: 1 }'],
    ['name: "r" flatten {}', 'name: "c" constant { shape: 252 trained: true }', 'input: ["r", "c"] add {}'],
]

NAMES = [
    [
        'name: "input" conv { channels: 4 kernel: 1 } tensor_name { key: "weight" value: "input" }'
        ' tensor_name { key: "bias" value: "input_2" }',
        'name: "prediction" batch_norm {} tensor_name { key: "running_mean" value: "prediction" }'
        ' tensor_name { key: "bias" value: "preprocessing/mean" } tensor_name { key: "weight" value: "é/Tanh" }',
        'name: "é" tanh {}',
        'name: "outputs" scale { slope: 2 }',
        'name: "preprocessing" gelu {}',
    ]
]

NETWORKS = {
    "activations": [[WIDEN, activation] for activation in ACTIVATIONS],
    "norms": [[before, norm] for before in (WIDEN, LINE, ROW, VOLUME, FIVE_AXES) for norm in NORMS],
    "linear": LINEAR,
    "pools": POOLS,
    "resizes": RESIZES,
    "moves": MOVES,
    "joins": JOINS,
    "names": NAMES,
}


def random_window(draw: random.Random) -> list[str]:
    """A pool or a convolution, which may not fit."""
    axes = draw.choice((1, 2, 2))
    settings = " ".join(
        f"{name}: {[draw.choice(choices) for _ in range(axes)]}"
        for name, choices in (
            ("kernel", (1, 2, 3, 4)),
            ("stride", (1, 2, 3, 4)),
            ("dilation", (1, 1, 1, 2, 3)),
            ("padding", (0, 0, 1, 1, 2)),
            ("end_padding", (0, 0, 1, 1, 3)),
        )
    )
    ceil = f"ceil_mode: {draw.random() < 0.5}"
    op, more = draw.choice(
        (
            ("conv", "channels: 2"),
            ("max_pool", ceil),
            ("avg_pool", f"{ceil} count_padding: true"),
            ("avg_pool", f"{ceil} count_padding: false"),
        )
    )
    return [f"{op} {{ {settings} {more} }}"] if axes == 2 else [LINE, f"{op}1d {{ {settings} {more} }}"]


def network_text(layers: list[str]) -> str:
    """With a dense head, whose outputs depend on every value of the last layer."""
    return "".join(f"layer {{ {layer} }}\n" for layer in [*layers, ROW, "dense {}"])


# Those of test_onnx_transformers.py.
ENCODER = """
layer { name: "types" input: "token_type_ids" embedding { categories: 2 width: 8 } }
layer { name: "words" input: "input_ids" embedding { categories: 24 width: 8 } }
layer { input: ["words", "types"] add {} }  layer { positions { count: 40 first: 2 } }
layer { name: "x" layer_norm {} }  layer { name: "qkv" dense { outputs: 24 } }
layer { input: ["qkv", "attention_mask"] attention { heads: 2 dropout: 0.1 } }
layer { name: "out" dense { outputs: 8 } }  layer { name: "scale" constant { shape: [8, 1] value: 2 } }
layer { name: "scaled" input: ["out", "scale"] multiply {} }
layer { input: ["scaled", "x"] add {} }  layer { dropout {} }  layer { name: "y" gelu {} }
layer { name: "first" input: "y" token_pool {} }
layer { name: "last" input: ["y", "attention_mask"] token_pool { kind: "last" } }
layer { name: "mean" input: ["y", "attention_mask"] token_pool { kind: "mean" skip: 1 } }
layer { input: ["first", "last", "mean"] concat {} }  layer { dense {} }
"""

DECODER = """
layer { name: "words" input: "input_ids" embedding { categories: 24 width: 8 } }
layer { rms_norm {} }  layer { dense { outputs: 32 bias: false init_std: 0.5 } }
layer { rotary { heads: 4 kv_heads: 2 base: 100 } }  layer { rotary { heads: 4 kv_heads: 2 frequency: [0.5, 0.2] } }
layer { attention { heads: 4 kv_heads: 2 causal: true } }
layer { name: "out" dense { outputs: 8 } }  layer { input: ["out", "words"] add {} }  layer { rms_norm {} }
layer { dense { bias: false } tensor_name { key: "weight" value: "words.weight" } }
"""

TEXT_CNN = """
layer { input: "input_ids" embedding { categories: 24 width: 8 } }
layer { name: "conv" conv1d { channels: 4 kernel: 3 padding: 1 } }
layer { input: ["conv", "attention_mask"] masked_max_pool {} }  layer { flatten {} }  layer { dense {} }
"""

VISION = """
layer { conv { channels: 12 kernel: 2 stride: 2 } }  layer { name: "patches" reshape { shape: [12, -1] } }
layer { name: "cls" constant { shape: [12, 1] value: 0.5 } }  layer { input: ["cls", "patches"] concat { axis: 1 } }
layer { positions { stored_grid: [2, 2] grid: [3, 4] } }  layer { attention { heads: 2 scale: 2 } }
layer { token_pool { kind: "mean" } }  layer { dense {} }
"""
