"""ONNX Runtime's options. What mxc cannot honour gives a warning."""

import dataclasses
import enum
from dataclasses import dataclass, field

from mxc import _native
from mxc._errors import warn


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


_WARNING_SEVERITY = 2


@dataclass(slots=True)
class SessionOptions:
    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    """-O0, -O1, -O2 and, for the last two, -O3."""
    log_severity_level: int = _WARNING_SEVERITY
    logid: str = ""
    use_deterministic_compute: bool = False
    """Results never vary from run to run."""
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    log_verbosity_level: int = 0
    optimized_model_filepath: str = ""
    _dims: dict[str, int] = field(default_factory=dict, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dims[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


def warn_of_ignored(options: SessionOptions) -> None:
    honoured = {
        "intra_op_num_threads": True,
        "graph_optimization_level": True,
        "log_severity_level": options.log_severity_level >= _WARNING_SEVERITY,
        "logid": True,
        "use_deterministic_compute": True,
        "inter_op_num_threads": options.inter_op_num_threads == 1,
    }
    for option in dataclasses.fields(options):
        value = getattr(options, option.name)
        if not (option.name[0] == "_" or value == option.default or honoured.get(option.name)):
            warn(f"mxc ignores SessionOptions.{option.name} = {value!r}")
    for key in options._entries:
        warn(f"mxc ignores the session's configuration entry {key!r}")


def set_default_logger_severity(severity: int) -> None:
    """mxc keeps no log."""
    if severity < _WARNING_SEVERITY:
        warn(f"mxc keeps no log, so it ignores the severity {severity}")


class RunOptions:
    __slots__ = ("_stop", "log_severity_level", "log_verbosity_level", "logid")

    def __init__(self) -> None:
        self._stop = _native.StopFlag()
        self.log_severity_level = _WARNING_SEVERITY
        self.log_verbosity_level = 0
        self.logid = ""

    @property
    def terminate(self) -> bool:
        """While it is true, runs with these options raise `CancelledError`, on any thread."""
        return self._stop.get()

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._stop.set(bool(value))

    def add_run_config_entry(self, key: str, value: str) -> None:
        warn(f"mxc ignores the run's configuration entry {key!r}")


def stop_flag_of(options: RunOptions) -> _native.StopFlag:
    if 0 <= options.log_severity_level < _WARNING_SEVERITY or options.log_verbosity_level > 0:
        warn("mxc keeps no log, so it ignores the levels of RunOptions")
    return options._stop
