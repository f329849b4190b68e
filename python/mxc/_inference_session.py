"""ONNX Runtime's `InferenceSession`, so that a script can `import mxc as ort`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import NDArray

from mxc import _native
from mxc._errors import warn
from mxc._jobs import compile
from mxc._model import Model, load
from mxc._node_args import Declared, NodeArg, declared_names, describe_input, describe_output
from mxc._options import Arrays, StrPath, Target
from mxc._session_options import RunOptions, SessionOptions, stop_flag_of, warn_of_ignored
from mxc._staging import Staging

Provider: TypeAlias = str | tuple[str, Mapping[str, Any]]

_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_TARGETS: dict[str, Target] = {_CPU: "cpu", _CUDA: "cuda"}


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 2**63 - 1
    """The default stands for none."""
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


def get_available_providers() -> list[str]:
    """CUDA is among them if this machine can run it."""
    return [_CPU] if _native.why_no_gpu() else [_CUDA, _CPU]


def get_device() -> str:
    return "CPU" if _native.why_no_gpu() else "GPU"


class InferenceSession:
    """Compiles and checks a model, as `compile` does. An .mxc is loaded as it is."""

    def __init__(
        self,
        path_or_bytes: StrPath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        self._options = options = sess_options or SessionOptions()
        warn_of_ignored(options)
        for key in kwargs:
            warn(f"mxc ignores the argument {key!r}")
        provider = _choose_provider(providers or [], provider_options or [])
        target = _TARGETS[provider] if providers else None
        with Staging() as staging:
            path = staging.source(path_or_bytes)
            inputs, outputs, properties = _native.read_declarations(path)
            dims = _applicable_overrides(options, inputs)
            threads = options.intra_op_num_threads or None
            if _native.is_compiled(path):
                self._model = load(path, threads=threads, target=target)
                if isinstance(path_or_bytes, bytes):
                    self._model = Model(self._model._native, None)
            else:
                level = min(int(options.graph_optimization_level), 3)
                self._model = compile(path, level=level, target=target, threads=threads, dims=dims)
        self._inputs = [describe_input(info, inputs, dims) for info in self._model.inputs]
        names = declared_names(self._model.inputs, inputs)
        self._outputs = [describe_output(info, outputs, names) for info in self._model.outputs]
        self._metadata = ModelMetadata(**properties, custom_metadata_map=self._model.metadata)

    @property
    def model(self) -> Model:
        """The same model under mxc's own interface, as to save it."""
        return self._model

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Arrays,
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        stop = None if run_options is None else stop_flag_of(run_options)
        return self._model._native.run_to_list(input_feed, output_names or None, stop)

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: initializers are compiled in, and feeding one is an error."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return self._metadata

    def get_providers(self) -> list[str]:
        """The one that runs the whole model, since nothing falls back to another."""
        return [_CUDA if self._model._native.options()["target"] == "cuda" else _CPU]

    def get_session_options(self) -> SessionOptions:
        return self._options


def _applicable_overrides(options: SessionOptions, inputs: Declared) -> dict[str, int]:
    names = {dim for _, shape in inputs.values() for dim in shape or ()}
    for name in options._dims.keys() - names:
        warn(f"mxc ignores the override of {name!r}, which no input of an ONNX file has")
    return {name: size for name, size in options._dims.items() if name in names}


def _choose_provider(providers: Sequence[Provider], options: Sequence[Mapping[str, Any]]) -> str:
    """The first that this machine has, or else the CPU."""
    if isinstance(providers, str):
        raise TypeError("providers must be a list of names")
    if len(options) > len(providers):
        warn("mxc ignores the provider_options that belong to no provider")
    for index, provider in enumerate(providers):
        name, own = (provider, {}) if isinstance(provider, str) else provider
        if name not in _TARGETS:
            warn(f"mxc has no {name}; it has {' and '.join(_TARGETS)}")
        elif name == _CUDA and (reason := _native.why_no_gpu()):
            warn(f"{name} is not available: {reason}")
        else:
            for key, value in {**own, **(options[index] if index < len(options) else {})}.items():
                if (key, str(value)) != ("device_id", "0"):
                    warn(f"mxc ignores the option {key} = {value!r} of {name}")
            return name
    return _CPU
