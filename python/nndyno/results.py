"""The parts of a result document. `./dev schema` writes this file from docs/result.schema.json."""

from __future__ import annotations

from nndyno.record import Record, dataclass


@dataclass(init=False, repr=False, eq=False)
class Document(Record):
    """Durations are nanoseconds. What was not measured has no key, except for a result's four keys that may be null.
    Later releases may add keys.
    """

    schema: int
    command: str
    nndyno_version: str | None
    # In UTC.
    started: str | None
    # It was interrupted, a worker crashed or hung, or a device was lost.
    partial: bool | None
    # The options that shaped the measurement.
    settings: dict[str, str]
    devices: list[Device]
    stop: Stop | None
    warnings: list[WarningRecord]
    # In the order given; from tune, the best first.
    results: list[Result]
    speedups: list[Speedup]
    runtimes: list[RuntimeListing]
    # From tune; null if no candidate keeps the limits.
    choice: Recommendation | None
    search: Search | None


@dataclass(init=False, repr=False, eq=False)
class Device(Record):
    """A device, before and after the measurement."""

    name: str
    before: Machine
    after: Machine | None
    # Such as linux-aarch64.
    platform: str | None
    link: Link | None
    # Why nothing ran there. `before` is then empty.
    fault: Fault | None
    # In place of the document's, when there are several devices.
    stop: Stop | None
    # What nndyno keeps there; from `devices`.
    cached_bytes: int | None


@dataclass(init=False, repr=False, eq=False)
class Machine(Record):
    """A reading that the system does not offer is left out."""

    brand: str | None
    model: str | None
    os: str | None
    architecture: str | None
    cpu: str
    cpu_count: int
    allowed_cpus: list[int]
    # A container's limit, in cores.
    cpu_quota: float | None
    governor: str | None
    frequency_mhz: float | None
    temperature_c: float | None
    load_average: float | None
    memory_bytes: int | None
    available_memory_bytes: int | None
    soc: str | None
    # Slowest first.
    clusters: list[Cluster]
    # By zone. temperature_c is the highest.
    temperatures_c: dict[str, float]
    battery: Battery | None
    libc: str | None
    android_sdk: int | None
    # On x86. Without it, products of bytes can overflow.
    vnni: bool | None


@dataclass(init=False, repr=False, eq=False)
class Cluster(Record):
    """Cores of one kind."""

    cpus: list[int]
    core: str | None
    max_mhz: float | None
    governor: str | None


@dataclass(init=False, repr=False, eq=False)
class Battery(Record):
    """The `battery` of docs/result.schema.json."""

    # From 0 to 1.
    charge: float
    # charging, discharging, full and so on.
    status: str | None
    temperature_c: float | None


@dataclass(init=False, repr=False, eq=False)
class Link(Record):
    """The connection to another device."""

    round_trip_ns: int
    # Of the files that the device lacked.
    sent_bytes: int
    # Where it keeps them.
    folder: str | None
    # By which adb chose the device, from its name or from ANDROID_SERIAL.
    serial: str | None


@dataclass(init=False, repr=False, eq=False)
class Fault(Record):
    """What went wrong."""

    # One of bad_input, unsupported, failed, crashed, hung, interrupted, disconnected.
    kind: str
    message: str
    phase: str | None
    # Which of that process's runs, warm-up included, from 1.
    iteration: int | None
    signal: str | None
    exit_code: int | None
    runtime_code: int | None
    stderr_tail: str | None
    # Of a stress test, from 1. The iteration is then that thread's.
    thread: int | None
    # Innermost first.
    stack: list[str]


@dataclass(init=False, repr=False, eq=False)
class Stop(Record):
    """Why timing ended. `decided`: each difference was clear, or nothing was left to compare."""

    # One of precision, max_time, fixed_work, interrupted, failed, decided.
    reason: str
    elapsed_ns: int
    # The half-width asked for, as a share.
    precision: float | None
    # The widest half-width at the end.
    reached: float | None


@dataclass(init=False, repr=False, eq=False)
class WarningRecord(Record):
    """Something that may have spoilt a number. docs/verdicts.md says which codes void a verdict."""

    code: str
    message: str
    figures: dict[str, float]
    # An input flag that does not fit the model, and why. It is the same for every such model.
    unused: str | None


@dataclass(init=False, repr=False, eq=False)
class Result(Record):
    """One model on one target and one device."""

    name: str
    # With the accelerator that ran.
    target: str
    device: str
    # One of ok, failed, unsupported, wrong_output, leaked, hung, crashed, skipped, interrupted, disconnected.
    status: str
    # Why the status is not ok.
    reason: str | None
    fault: Fault | None
    warnings: list[WarningRecord]
    model: Model | None
    runtime: Runtime | None
    in_force: InForce | None
    # As they were fed.
    inputs: list[Tensor]
    # As they came.
    outputs: list[Tensor]
    latency: Latency | None
    comparison: Comparison | None
    costs: Costs | None
    output_checks: list[OutputCheck]
    # Shares are in 0..1.
    metrics: dict[str, float]
    processes: list[Process]
    test: Test | None
    stress: Stress | None
    cache: Cache | None
    # One of full, partial, unsupported, driver_failed, crashed, unknown.
    support: str | None
    offers: Offers | None
    summary: Summary | None
    dump: Dump | None
    culprit: Culprit | None
    diff: Diff | None
    profile: Profile | None
    evaluation: Evaluation | None
    change: Change | None
    point: Point | None
    throughput: Throughput | None
    # With it, `latency` is that of a pass through all the shapes, with the writing of their inputs.
    cycle: list[CycleShape]
    samples: Samples | None
    energy: Energy | None
    generation: Generation | None
    candidate: Candidate | None
    # The ruling on each limit that it was held to.
    limits: list[LimitCheck]
    sustained: Sustained | None
    parts: Parts | None
    # What the user called the target, as in --on LABEL=TARGET.
    label: str | None
    work: Work | None
    explanation: Explanation | None


@dataclass(init=False, repr=False, eq=False)
class Model(Record):
    """The model's file."""

    # As the user named it.
    source: str
    # tflite, onnx, pte, openvino or ort; or the extension of a format that an adapter brings.
    format: str | None
    # Of the file; with several, of their hashes joined in order.
    sha256: str | None
    # Of all its files.
    size_bytes: int | None
    # If there are several, with the model's own first.
    files: list[File]
    # The sources of its encoder and its decoder.
    parts: list[str]
    # Those by which tune --quantize made it, or its parts, from `source`.
    recipes: list[str]
    # If tune --quantize returned some of its layers to float.
    float_layers: FloatLayers | None


@dataclass(init=False, repr=False, eq=False)
class File(Record):
    """The `file` of docs/result.schema.json."""

    # From the model's folder.
    name: str
    sha256: str
    size_bytes: int


@dataclass(init=False, repr=False, eq=False)
class FloatLayers(Record):
    """The layers of a quantised copy that are in float."""

    count: int
    # How many layers the recipe quantises.
    of: int
    # Their names for the quantiser's nodes_to_exclude.
    exclude: list[str]
    # How many mixed models were run to choose them.
    trials: int | None
    # How long those trials took.
    search_ns: int | None


@dataclass(init=False, repr=False, eq=False)
class Runtime(Record):
    """The runtime, and the common options that it was given."""

    name: str
    version: str
    threads: int | None
    fp16: bool | None
    mmap: bool | None
    # Of the libraries and the weights that the target names.
    files_sha256: str | None
    # Absent from the releases that made every target compute in float32, and then read as true.
    fp32: bool | None


@dataclass(init=False, repr=False, eq=False)
class InForce(Record):
    """What the runtime really did."""

    accelerator: str
    # The type in which float32 operators were computed, or the integers to which the file or the runtime quantised
    # activations. The setting `float_precision` then has the first.
    precision: str
    # One of unknown, none, partial, full.
    delegation: str
    operators: int | None
    delegated_operators: int | None
    # The type of each operator that the accelerator did not take.
    left_behind: list[str]
    run_consumes_inputs: bool | None
    settings: dict[str, str]
    # Lines that load the file `path` in this way with the runtime's own API.
    code: str | None
    streams: Streams | None


@dataclass(init=False, repr=False, eq=False)
class Streams(Record):
    """How many requests the model works on at once, while others wait."""

    count: int
    # The target's option that sets the count.
    option: str


@dataclass(init=False, repr=False, eq=False)
class Tensor(Record):
    """A tensor's description."""

    name: str
    # The graph's own name, where a signature gives another.
    alias: str | None
    # One of other, float32, float16, bfloat16, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64, bool,
    # string, complex64, complex128.
    dtype: str
    # -1 where dynamic.
    shape: list[int]
    dim_names: list[str]
    unknown_rank: bool | None
    # The shape holds upper bounds.
    bounded: bool | None
    quantization: Quantization | None


@dataclass(init=False, repr=False, eq=False)
class Quantization(Record):
    """real = scale * (stored - zero_point)"""

    scales: list[float]
    zero_points: list[int]
    axis: int | None


@dataclass(init=False, repr=False, eq=False)
class Latency(Record):
    """Of all timed runs; none is dropped."""

    # The median run.
    median_ns: float
    # The median's 95% interval, from 3 processes up.
    low_ns: float | None
    # Its other end.
    high_ns: float | None
    # The mean run; over several samples, each counts once.
    mean_ns: float
    # Over count - 1.
    stddev_ns: float | None
    # The shortest run.
    min_ns: float | None
    # From 100 runs up.
    p90_ns: float | None
    # From 1,000 runs up.
    p99_ns: float | None
    # The longest run.
    max_ns: float | None
    # How many runs were timed.
    count: int
    histogram: Histogram | None
    # Over several samples: the mean's 95% interval, from 3 processes up.
    mean_low_ns: float | None
    # Its other end.
    mean_high_ns: float | None


@dataclass(init=False, repr=False, eq=False)
class Histogram(Record):
    """How many runs round to each value, to within 0.2%."""

    values_ns: list[int]
    counts: list[int]


@dataclass(init=False, repr=False, eq=False)
class Comparison(Record):
    """This result's time over the baseline's, from paired rounds. In compare, the new latency over the old."""

    ratio: float
    # The 95% interval, from 3 processes up.
    low: float | None
    high: float | None
    # One of inconclusive, same, faster, slower.
    verdict: str
    margin: float | None
    # Its place in results. In compare, the result's own.
    baseline: int | None
    # The figure that the verdict is on. On throughput, the time is one over the requests a second, so a ratio below 1
    # is still faster. On settled, it is `sustained.end_ns` with any copies, from runs that did not take turns. One of
    # latency, throughput, settled.
    of: str | None
    # Why a doubt voids the verdict, which is then inconclusive.
    cannot_tell: str | None


@dataclass(init=False, repr=False, eq=False)
class Costs(Record):
    """Medians, except where stated."""

    # Reading the model.
    load_ns: float
    # All else that must precede a run.
    compile_ns: float
    # A process's first run.
    first_run_ns: float | None
    # Copying the inputs to the runtime.
    write_inputs_ns: float | None
    # Copying the outputs from it.
    read_outputs_ns: float | None
    # The mean CPU time of one run, over all threads.
    cpu_ns: float | None
    # One over the mean, or the throughput if there is one.
    runs_per_second: float | None
    memory: Memory | None
    # Where a run takes a batch: its size times `runs_per_second`.
    items_per_second: float | None
    # What an application pays for one run: writing the inputs, the median run (over samples, the mean), and reading the
    # outputs.
    total_ns: float | None


@dataclass(init=False, repr=False, eq=False)
class Memory(Record):
    """Resident memory."""

    # Resident memory that load, compile and warm-up added.
    added_bytes: int
    # The most that they added at any moment, in any process.
    peak_bytes: int
    # The whole worker.
    process_bytes: int | None
    # All that the worker holds of a GPU's memory after warm-up, where the driver tells.
    device_bytes: int | None


@dataclass(init=False, repr=False, eq=False)
class OutputCheck(Record):
    """One output against its reference."""

    output: str
    passed: bool
    error: TensorError
    # The largest error of a quantised output, in steps.
    max_steps: float | None


@dataclass(init=False, repr=False, eq=False)
class TensorError(Record):
    """In real values."""

    # Why the two cannot be compared.
    mismatch: str | None
    elements: int
    # Elements beyond the tolerance; in bench, those that differ at all.
    outside: int
    # NaN or infinity on one side only.
    non_finite: int | None
    max_abs: float | None
    worst_index: int | None
    mse: float | None
    # The error's L2 norm over the reference's.
    relative: float | None
    passing_atol: float | None


@dataclass(init=False, repr=False, eq=False)
class Process(Record):
    """One fresh worker. Processes and rounds in the same place of two results are paired."""

    load_ns: int
    compile_ns: int
    first_run_ns: int | None
    warmup_runs: int | None
    memory: Memory | None
    rounds: list[Round]
    # Its own values of the result's metrics, where each process has one.
    metrics: dict[str, float]
    # Over several samples: the mean of each one's median in this process. Ratios and `compare` go by it.
    sample_mean_ns: float | None
    # Which build of the fixed workload its rounds timed. Only times of one build compare.
    yardstick: str | None


@dataclass(init=False, repr=False, eq=False)
class Round(Record):
    """One turn."""

    # Since timing began.
    at_ns: int | None
    count: int
    median_ns: float
    mean_ns: float | None
    # Left out beyond 20,000 runs a result.
    samples_ns: list[int]
    # With a concurrency or a rate: the time in which its requests were served.
    span_ns: int | None
    # Over several samples: the place in their shuffled order at which the turn began.
    first_sample: int | None
    # The mean run without the time that the thread waited for a core. Only with one thread, and if it waited.
    held_ns: float | None
    # The time of a fixed workload on the same core, straight after the turn.
    yardstick_ns: float | None


@dataclass(init=False, repr=False, eq=False)
class Test(Record):
    """A suite's test."""

    # Its place in the whole suite, whatever the shard.
    index: int
    file: str
    # As it was asked for.
    target: str
    baseline_ns: float | None
    # Sequences or images.
    inputs: int | None
    # Of those that were timed.
    checked_runs: int | None
    problems: list[str]
    # Of its entry in the suite, and of each file that it reads but the model.
    data_sha256: str | None


@dataclass(init=False, repr=False, eq=False)
class Stress(Record):
    """One scenario."""

    # One of infer, compile, kill, degrade, leak, random.
    scenario: str
    # In each process.
    threads: int | None
    processes: int | None
    shared: bool | None
    duration_ns: int | None
    # Runs, compilations or graphs.
    iterations: int
    # Runs whose outputs were compared.
    checked: int | None
    # New shapes or graphs that the runtime did not take.
    declined: int | None
    kills: int | None
    per_second: float | None
    # The mean.
    latency_ns: float | None
    # 0.5 is 50% longer.
    slowdown: float | None
    leak: Leak | None
    findings: list[Finding]
    # At most 512.
    timeline: list[Reading]


@dataclass(init=False, repr=False, eq=False)
class Leak(Record):
    """The `leak` of docs/result.schema.json."""

    # One of heap_bytes, resident_bytes, descriptors, threads, device_bytes.
    of: str
    per_iteration: float


@dataclass(init=False, repr=False, eq=False)
class Finding(Record):
    """The first of `count` failures that are alike."""

    # As a result's.
    status: str
    reason: str
    fault: Fault | None
    count: int
    # A command for a POSIX shell.
    repeat: str
    # The folder of a random graph.
    saved: str | None
    # When it was found, on the timeline.
    at_ns: int | None


@dataclass(init=False, repr=False, eq=False)
class Reading(Record):
    """The workers at one moment, added up."""

    at_ns: int
    iterations: int
    # Since the reading before.
    per_second: float | None
    # The mean since the reading before.
    latency_ns: float | None
    resident_bytes: int | None
    # In use; 0 without glibc 2.33.
    heap_bytes: int | None
    descriptors: int | None
    threads: int | None
    temperature_c: float | None
    # Of a GPU's memory, where the driver tells it for every worker.
    device_bytes: int | None


@dataclass(init=False, repr=False, eq=False)
class Cache(Record):
    """Each time is one compilation, in a fresh process."""

    # Why there is no cache.
    unavailable: str | None
    # The size of the filled cache.
    size_bytes: int
    # Each compilation with no cache.
    without_ns: list[int]
    # Each into an empty cache.
    saving_ns: list[int]
    # Each from a filled one.
    cached_ns: list[int]
    same_outputs: bool | None


@dataclass(init=False, repr=False, eq=False)
class Offers(Record):
    """What a runtime has on the device."""

    name: str
    version: str
    formats: list[str]
    # The default comes first.
    accelerators: list[Choice]
    options: list[Choice]
    capabilities: Capabilities | None
    tunables: list[Tunable]


@dataclass(init=False, repr=False, eq=False)
class Choice(Record):
    """The `choice` of docs/result.schema.json."""

    name: str
    description: str | None


@dataclass(init=False, repr=False, eq=False)
class Capabilities(Record):
    """The `capabilities` of docs/result.schema.json."""

    fixes_shapes: bool | None
    cache: bool | None
    profile: bool | None
    intermediates: bool | None
    share: bool | None
    hold: bool | None


@dataclass(init=False, repr=False, eq=False)
class Tunable(Record):
    """An accelerator, or a value of an option, that tune tries."""

    accelerator: str
    # Empty for the accelerator itself.
    option: str | None
    value: str | None
    # rougher_speed lowers the precision. One of speed, rougher_speed, memory, start.
    aim: str | None
    # The accelerator runs on `threads`, or the option matters only with several.
    threaded: bool | None
    # The option matters only to a quantised model.
    quantized: bool | None


@dataclass(init=False, repr=False, eq=False)
class Summary(Record):
    """What the model's file says."""

    # One of tflite, onnx, pte, openvino, ort, opaque, gguf.
    format: str
    # Of the format and its operator sets.
    version: str | None
    producer: str | None
    quantized: bool | None
    signatures: list[Signature]
    # By type, with those in subgraphs.
    operators: dict[str, int]
    # Constant elements, by type.
    weights: dict[str, int]
    # Parts compiled ahead of time, by backend.
    backends: dict[str, int]
    # Relative to the model's folder.
    external_files: list[str]
    # The least type that the file allows for activations beside integer weights.
    product_precision: str | None
    decoder: Decoder | None
    # The integers to which the file's own operators quantise activations.
    activation_precision: str | None


@dataclass(init=False, repr=False, eq=False)
class Signature(Record):
    """A TFLite signature, an ExecuTorch method, or a model's one graph."""

    name: str | None
    inputs: list[Tensor]
    outputs: list[Tensor]


@dataclass(init=False, repr=False, eq=False)
class Decoder(Record):
    """What a language model's file states besides its tensors."""

    # The most tokens that it takes.
    context: int | None
    # Of a cache of a fixed size inside it.
    cache_bytes: int | None
    # Of a cache inside it that grows.
    cache_values_per_token: int | None
    has_tokenizer: bool | None
    # The part of `cache_bytes` that later tokens write over: sliding windows and recurrent states.
    state_bytes: int | None
    # The token that it leaves out of its state.
    padding_token: int | None


@dataclass(init=False, repr=False, eq=False)
class Dump(Record):
    """The `dump` of docs/result.schema.json."""

    folder: str
    layers: int | None
    runs: int | None
    bytes: int | None


@dataclass(init=False, repr=False, eq=False)
class Culprit(Record):
    """The `culprit` of docs/result.schema.json."""

    node: str
    # As the reference names it.
    tensor: str
    type: str | None
    # One of isolated, bisected, estimated.
    evidence: str | None
    # The earlier nodes without which it is right.
    together_with: list[str]
    error: LayerError | None


@dataclass(init=False, repr=False, eq=False)
class LayerError(Record):
    """In real values, over the elements that are finite on both sides."""

    passes: bool
    max_abs: float | None
    mean_abs: float | None
    # The error's Euclidean norm over the reference's; 1 against zeros.
    relative: float | None
    cosine: float | None
    # Left out without error or without signal.
    snr_db: float | None
    worst_index: int | None
    # Elements beyond atol and rtol.
    outside: int | None
    # Strings that differ, and NaNs and infinities that the other side lacks.
    unmatched: int | None
    reference: Extremes | None
    candidate: Extremes | None


@dataclass(init=False, repr=False, eq=False)
class Extremes(Record):
    """The `extremes` of docs/result.schema.json."""

    nan: int | None
    infinite: int | None
    # Quantised, and at an end of the range that does not stand for zero.
    saturated: int | None


@dataclass(init=False, repr=False, eq=False)
class Diff(Record):
    """Of the run in which the two sides differed most. The reference is the first result."""

    runs: int | None
    input: int | None
    step: int | None
    # With nothing else watched, unless the sides are dumps.
    outputs: list[Layer]
    # In running order.
    layers: list[Layer]
    # Places in layers, the worst first.
    ranking: list[int]
    only_in_reference: list[str]
    only_in_candidate: list[str]
    changed_by_watching: bool | None
    extract: Extract | None
    # The runs, tensors and outputs that one side lacks. With any, the result is not ok.
    not_compared: list[str]
    # With --rank-by-effect or --max-error. Unlike the rest, it is of all the runs.
    effects: Effects | None


@dataclass(init=False, repr=False, eq=False)
class Layer(Record):
    """The `layer` of docs/result.schema.json."""

    node: str
    type: str | None
    reference: Tensor | None
    candidate: Tensor | None
    # Why the two cannot be compared.
    mismatch: str | None
    tolerance: LayerTolerance | None
    # With all that the layer inherits.
    total: LayerError
    # Run alone, on the reference's inputs.
    own: LayerError | None
    at_fault: bool | None
    # Of the total error; left out where there is none.
    picture: ErrorPicture | None
    # The PyTorch module that it was exported from, where the file says.
    module: str | None


@dataclass(init=False, repr=False, eq=False)
class LayerTolerance(Record):
    """An error passes element by element, or else by its norm."""

    atol: float | None
    rtol: float | None
    # Of the elements, which may be beyond atol and rtol.
    share: float | None
    relative: float | None


@dataclass(init=False, repr=False, eq=False)
class ErrorPicture(Record):
    """The `error_picture` of docs/result.schema.json."""

    # Of candidate - reference, in equal bins from -max_abs to max_abs.
    histogram: list[int]
    # Bands of channels; the columns are bands of positions.
    rows: int
    # Row by row, each cell's largest error in 255ths of max_abs.
    heat: list[int]


@dataclass(init=False, repr=False, eq=False)
class Extract(Record):
    """The `extract` of docs/result.schema.json."""

    model: str
    reference_model: str | None
    inputs: list[str]
    expected: str | None
    operators: int | None
    # The saved model was run, and showed the fault.
    reproduces: bool | None


@dataclass(init=False, repr=False, eq=False)
class Effects(Record):
    """What each quantised layer does to the outputs. Each error is the relative error of the worst output, as a mean
    over the samples.
    """

    samples: int | None
    # How many mixed models were run.
    trials: int | None
    # Of the quantised model as it is.
    error: float
    # With every layer in float. It is near 0 if the sides differ only in quantisation.
    all_float_error: float | None
    # The most harmful first.
    layers: list[LayerEffect]
    # With --max-error.
    keep_float: FloatSet | None
    # If the layers' errors and effects are of only the first samples: how many.
    ranked_samples: int | None
    # The quantised model's error over those.
    ranked_error: float | None


@dataclass(init=False, repr=False, eq=False)
class LayerEffect(Record):
    """A quantised layer: one operator, or several that can return to float only together."""

    # Its first operator in the quantised model.
    node: str
    # In the float model.
    type: str | None
    # The PyTorch module that it was exported from, where the file says.
    module: str | None
    # Its names for the quantiser's nodes_to_exclude. None if a node has no name.
    exclude: list[str]
    # Its place in the diff's layers, if its tensor was compared.
    layer: int | None
    # How many it has in the float model.
    weights: int | None
    # Of the outputs, with only this layer in float.
    error: float
    # The quantised model's error less this one. It is negative if the layer alone in float does harm.
    effect: float
    # It is in the set that meets the limit.
    keep_float: bool | None


@dataclass(init=False, repr=False, eq=False)
class FloatSet(Record):
    """The smallest set of layers found whose return to float meets the limit."""

    max_error: float
    # If not, the result's reason says why.
    met: bool
    # For the quantiser's nodes_to_exclude. Empty if no set meets the limit, or if the model meets it already.
    exclude: list[str]
    # Measured with the whole set in float together.
    error: float | None
    # The file of --save, which is the one that was measured.
    saved: str | None


@dataclass(init=False, repr=False, eq=False)
class Profile(Record):
    """The `profile` of docs/result.schema.json."""

    runs: int | None
    # Of a profiled run, by nndyno's clock.
    mean_ns: float | None
    unaccounted_ns: float | None
    unprofiled_median_ns: float | None
    # What profiling added, as a share.
    overhead: float | None
    # In running order.
    operators: list[OperatorCost]
    # The costliest first.
    types: list[OperatorCost]
    timeline_ns: int | None
    # The run of median length.
    timeline: list[OperatorTime]
    # The sum of the operators' medians and `median_unaccounted_ns`.
    typical_ns: float | None
    # What a run spent outside its operators; at least 0.
    median_unaccounted_ns: float | None


@dataclass(init=False, repr=False, eq=False)
class OperatorCost(Record):
    """An operator, or with no name all of one type, in the runs after the warm-up."""

    name: str | None
    type: str
    ran_on: str | None
    calls: float | None
    mean_ns: float
    # `mean_ns` over the profile's.
    share: float | None
    # For a type, the sum of its operators' medians.
    median_ns: float | None
    # `median_ns` over the profile's `typical_ns`.
    median_share: float | None
    # The layer in `work` that it stands for, or was put in beside.
    node: str | None
    # That layer's, where it is beyond doubt that the operator does just its work.
    macs: int | None
    # Likewise.
    bytes: int | None
    # `macs` over `median_ns`.
    macs_per_second: float | None
    # `bytes` over `median_ns`.
    bytes_per_second: float | None


@dataclass(init=False, repr=False, eq=False)
class OperatorTime(Record):
    """The `operator_time` of docs/result.schema.json."""

    name: str | None
    type: str | None
    ran_on: str | None
    run: int | None
    # From the start of the run; left out where the runtime does not say.
    start_ns: int | None
    duration_ns: int


@dataclass(init=False, repr=False, eq=False)
class Evaluation(Record):
    """What eval and score add to `metrics`."""

    task: str | None
    # How many samples, of whatever kind, without those found to be broken.
    images: int | None
    # Fewer than `images` after a spent budget or a fault.
    reached: int | None
    # Each image that could not be read, and why.
    broken: list[str]
    # For all the images.
    budget_ns: int | None
    # Inference time of the runs that were timed, which the first is not.
    spent_ns: int | None
    preprocess: Preprocess | None
    label_offset: int | None
    # 95%, by key of `metrics`.
    intervals: dict[str, Bounds]
    # The worst first.
    classes: list[ClassAccuracy]
    # The 50 commonest.
    confusions: list[Confusion]
    # Precision at an overlap of 0.5, for each recall from 0 to 1 in 101 steps.
    precision_50: list[float]
    # Precision at an overlap of 0.75, for each recall from 0 to 1 in 101 steps.
    precision_75: list[float]
    comparison: AccuracyComparison | None
    # No other result is as accurate and as fast, and better in one; and it has at least half the best accuracy.
    pareto: bool | None
    check: PreprocessCheck | None
    # The CRC-32 of the names of the images that count, in order.
    images_hash: str | None
    # For each of those, 1 if its top-1 answer is right, and else 0.
    right: str | None
    # The main figure without each of up to 20 groups of samples in turn.
    jackknife: list[float]
    # How many images, rows or ids of the truth, and folders no figure counts. The document's warnings name them.
    left_out: int | None
    # The output that was scored, if there was a choice.
    output: str | None
    # The metric that ranks and gates the result.
    ranked_by: str | None
    # Of the samples that were read, the truth and the labels.
    data_hash: str | None
    worst: WorstSamples | None
    # How the outputs were read: a detector's head, an encoder's pooling, or which were compared.
    reading: str | None
    # There was no truth, and this result's answers stood in for one.
    stands_in: bool | None


@dataclass(init=False, repr=False, eq=False)
class Preprocess(Record):
    """The input is (pixel - mean) / deviation, with pixels in 0..255."""

    # The preset that the other keys began from.
    preset: str | None
    # One of square, cover, stretch, letterbox.
    framing: str | None
    crop: float | None
    # One of nearest, area, bilinear, bicubic, lanczos.
    filter: str | None
    mean: list[float]
    deviation: list[float]
    # One of rgb, bgr.
    channels: str | None
    # The input took the pixels as they are (int8: less 128).
    raw_bytes: bool | None


@dataclass(init=False, repr=False, eq=False)
class Bounds(Record):
    """The `bounds` of docs/result.schema.json."""

    low: float | None
    high: float | None


@dataclass(init=False, repr=False, eq=False)
class ClassAccuracy(Record):
    """The `class_accuracy` of docs/result.schema.json."""

    name: str | None
    # Images, or objects.
    count: int | None
    # Top-1, or AP.
    value: float | None
    # Precision at an overlap of 0.5, for each recall from 0 to 1 in 101 steps.
    precision_50: list[float]


@dataclass(init=False, repr=False, eq=False)
class Confusion(Record):
    """The `confusion` of docs/result.schema.json."""

    truth: str | None
    answer: str | None
    count: int | None


@dataclass(init=False, repr=False, eq=False)
class AccuracyComparison(Record):
    """Against the first result, image by image."""

    # That both reached.
    images: int | None
    # This top-1 or AP less the first's.
    difference: float | None
    interval: Bounds | None
    # McNemar's exact test.
    p_value: float | None
    # One of inconclusive, better, worse.
    verdict: str | None
    # Images that only this result got right.
    gained: int | None
    lost: int | None
    # Images on which the answers differ.
    flip_count: int | None
    # The first 1,000 of them.
    flips: list[Flip]
    # The place in results of the result that it is compared with.
    baseline: int | None
    # Why a doubt voids the verdict, which is then inconclusive.
    cannot_tell: str | None


@dataclass(init=False, repr=False, eq=False)
class Flip(Record):
    """The `flip` of docs/result.schema.json."""

    image: str | None
    truth: str | None
    # The first result's answer.
    baseline: str | None
    answer: str | None
    # A small JPEG file in Base64, for the first 24.
    thumbnail: str | None


@dataclass(init=False, repr=False, eq=False)
class PreprocessCheck(Record):
    """The `preprocess_check` of docs/result.schema.json."""

    # In the sample.
    images: int | None
    # Top-1 or AP on the sample, with the settings in force.
    current: float | None
    # The best first.
    trials: list[PreprocessTrial]
    # The first trial is, by a paired test.
    clearly_better: bool | None


@dataclass(init=False, repr=False, eq=False)
class PreprocessTrial(Record):
    """The `preprocess_trial` of docs/result.schema.json."""

    # What to add to the command.
    flags: str | None
    value: float | None


@dataclass(init=False, repr=False, eq=False)
class WorstSamples(Record):
    """The `worst_samples` of docs/result.schema.json."""

    # What each one's value is.
    figure: str | None
    # The worst first.
    samples: list[WorstSample]


@dataclass(init=False, repr=False, eq=False)
class WorstSample(Record):
    """The `worst_sample` of docs/result.schema.json."""

    sample: str | None
    value: float | None
    truth: str | None
    answer: str | None
    # A small JPEG file in Base64.
    thumbnail: str | None


@dataclass(init=False, repr=False, eq=False)
class Change(Record):
    """What compare found, or the gate of bench and generate. The result's status is `failed` if it fails the gate."""

    # One of kept, added, fixed, still_failing, vanished, broke, unchanged.
    fate: str
    # How many of the old files hold it.
    old_runs: int | None
    new_runs: int | None
    # Only if it is kept.
    figures: list[FigureChange]
    differences: list[Difference]
    # Of a model that was renamed, or that takes a deleted one's place.
    old_name: str | None


@dataclass(init=False, repr=False, eq=False)
class FigureChange(Record):
    """The `figure_change` of docs/result.schema.json."""

    # One of latency, load_time, memory, accuracy, time_per_request, metric.
    of: str
    # Nanoseconds, bytes or a share.
    old: float
    new: float
    # new / old - 1, or that net of the machine's noise if `paired` or `machine_change` says so; for accuracy, new -
    # old.
    change: float
    # Of the change: 95%, and widened by `drift`.
    interval: Bounds | None
    # One of inconclusive, same, better, worse.
    verdict: str
    # Image by image, or in runs that took turns.
    paired: bool | None
    # The share by which the machine's speed is allowed to have moved.
    drift: float | None
    limit: float | None
    # Allowing for the number of comparisons. It fails if this is above `limit`.
    worse_by_at_least: float | None
    # The figure's key, where `of` is metric.
    metric: str | None
    # The change in the yardstick's time, which `change` allows for.
    machine_change: float | None
    # It fails without that evidence: it was measured at 1.5 times what the limit allows, or more.
    undecided: bool | None
    # Why a doubt voids the verdict, which is then inconclusive.
    cannot_tell: str | None


@dataclass(init=False, repr=False, eq=False)
class Difference(Record):
    """Something besides the figures that differs, such as the CPU."""

    what: str | None
    old: str | None
    new: str | None


@dataclass(init=False, repr=False, eq=False)
class Point(Record):
    """Of a result made in a sweep or a cycle, or with a concurrency or a rate. What its target does not say of those
    follows the model's name in `name`, in brackets.
    """

    # The name that a plain result has.
    model: str
    # As it was given, without the swept options.
    target: str
    # Of the swept keys.
    values: dict[str, str]


@dataclass(init=False, repr=False, eq=False)
class Throughput(Record):
    """With a concurrency or a rate. At a rate, `latency` counts from when each request was due."""

    # Requests served: the geometric mean, over the processes, of their rounds' count over their span.
    per_second: float
    # The 95% interval, from 3 processes up.
    low: float | None
    # Its other end.
    high: float | None
    # Requests in flight; at a rate, the most.
    concurrency: int
    # From a concurrency of 2: the threads had one compiled model, and not a copy each.
    shared: bool | None
    # Requests that fell due each second. The keys below come with it.
    rate: float | None
    # If false, `latency` grows with the length of the run.
    kept: bool | None
    # The mean run, without the wait before it.
    service_ns: float | None
    # Requests that fell due and were never begun; `latency` leaves them out.
    unserved: int | None


@dataclass(init=False, repr=False, eq=False)
class CycleShape(Record):
    """One shape of a cycle. Each time is a median."""

    label: str
    inputs: list[Tensor]
    # Of writing the inputs and running, straight after another shape.
    latency: Latency
    write_ns: float | None
    run_ns: float | None
    # Of both, straight after the same shape.
    repeat_ns: float | None
    # The latency's median less `repeat_ns`.
    change_ns: float | None


@dataclass(init=False, repr=False, eq=False)
class Samples(Record):
    """What the model was run on."""

    # One of generated, arrays, images, text, audio.
    kind: str | None
    # How many samples there are.
    count: int | None
    # How many of them were run; in a timing, how many were timed.
    used: int | None
    # How many were tried, and could not be read. A warning names them.
    broken: int | None
    # How many go into one run.
    batch: int | None
    # Whether the runtime was given the inputs' shapes when it compiled the model.
    fixed_shapes: bool | None
    preprocess: Preprocess | None
    # How text or audio became tensors, in words.
    preparation: str | None
    # The input whose number of elements is a sample's size.
    size_of: str | None
    # Latency against that size, where it varies.
    by_size: list[SizeLatency]
    # For a stream, the duration of the audio that is new in each run.
    chunk_ns: float | None


@dataclass(init=False, repr=False, eq=False)
class SizeLatency(Record):
    """The timed samples whose sizes lie from `least` to `most`."""

    least: int | None
    most: int | None
    samples: int | None
    mean_ns: float | None


@dataclass(init=False, repr=False, eq=False)
class Energy(Record):
    """With --energy. What could not be measured is absent. Each process has its `joules_per_run` and `watts` in its
    `metrics`.
    """

    # As --energy-source names it.
    source: str
    # The parts of the device that it measures.
    covers: str
    # With the models loaded and their workers stopped.
    idle_watts: float | None
    # Net of idle: the geometric mean over the processes.
    joules_per_run: float | None
    # The 95% interval, from 3 processes up.
    joules_low: float | None
    # Its other end.
    joules_high: float | None
    # The mean while it worked, net of idle.
    watts: float | None
    # The 95% interval, from 3 processes up.
    watts_low: float | None
    # Its other end.
    watts_high: float | None
    # Joules for each run over those of the baseline in `comparison`, from paired processes.
    ratio: float | None
    # The 95% interval, from 3 processes up.
    ratio_low: float | None
    # Its other end.
    ratio_high: float | None
    # By the rule and the margin of `comparison`. One of inconclusive, same, less, more.
    verdict: str | None
    # Why a doubt voids the verdict, which is then inconclusive.
    cannot_tell: str | None


@dataclass(init=False, repr=False, eq=False)
class Generation(Record):
    """From generate. The result's `latency` and `comparison` are of the gaps between tokens, or with one new token
    of the time to that. Each process has its `first_token_ns` in its `metrics`.
    """

    prompt_tokens: int
    new_tokens: int
    # The tokens that were in the cache before the prompt.
    depth: int
    # Where it is kept: inside the runtime, in one buffer that is input and output, or fed back from output to input.
    # One of none, inside, in_place, fed_back.
    cache: str
    # The tokens that a cache of a fixed size has room for.
    capacity: int | None
    # The cache at its fullest, where the file or the runtime tells.
    kv_cache_bytes: int | None
    # How many generations were timed.
    count: int | None
    # The median time from the prompt's ids to the first token chosen.
    first_token_ns: float
    # The prompt's tokens over that time.
    prefill_tokens_per_s: float
    # One over the median gap between tokens.
    decode_tokens_per_s: float | None
    # The geometric mean of each process's 90th percentile, from 10 gaps up.
    gap_p90_ns: float | None
    # Loading and compiling: the geometric mean over the processes.
    load_time_ns: float | None
    # The most that loading and generating added, likewise.
    peak_memory_bytes: float | None
    # The 95% interval of each figure here, by its key, from 3 processes up.
    intervals: dict[str, Bounds]
    # Against the baseline that the result's `comparison` names.
    first_token_comparison: Comparison | None
    # The median gap before each new token but the first.
    gaps_ns: list[float]
    # That of the token which went in before the longest gap, counting from 0 at the start of the cache.
    worst_position: int | None
    # Its token ids. Empty with --private.
    prompt: list[int]
    # The ids that this target chose. Empty with --private.
    tokens: list[int]
    # Those as text, where there is a tokeniser.
    text: str | None
    # How many of them are the baseline's, before the two first part.
    shared_tokens: int | None


@dataclass(init=False, repr=False, eq=False)
class Candidate(Record):
    """From tune. The result's other figures are from its last timing."""

    # tied cannot be told from the choice, reference lies outside the search and is only measured against, and rejected
    # breaks a limit. One of chosen, tied, behind, reference, rejected, failed, untried.
    standing: str
    # Why it was rejected, failed or was not tried to the end.
    why: str | None
    # Of the goal: nanoseconds, bytes, joules, or requests or tokens a second. Unless confirmed, it is the choice's
    # scaled by `ratio`.
    value: float | None
    interval: Bounds | None
    # Of its cost to the choice's. Above 1 is worse.
    ratio: float | None
    ratio_interval: Bounds | None
    # How many processes timed it in the search.
    launches: int | None
    # It was measured again, in fresh processes, after the search.
    confirmed: bool | None
    # The target on which `metrics` were measured, if that differs in threads or in settings that keep the precision.
    quality_of: str | None


@dataclass(init=False, repr=False, eq=False)
class LimitCheck(Record):
    """The ruling on one limit. Any but kept fails the result, or rejects a candidate of tune."""

    # As a flag.
    limit: str
    # The key of the figure that it bounds.
    figure: str
    # One of kept, broken, cannot_tell.
    ruling: str
    # The ruling as a sentence.
    why: str
    # The figure. For --max-drop it is the drop, and for a --fail-if flag the change.
    value: float | None
    # The value's 95% interval.
    interval: Bounds | None
    # True if the interval lies on both sides of the bound. Otherwise it is absent.
    open: bool | None
    # If it is open: about how many samples would put the interval on one side, if any number would.
    samples_to_settle: int | None
    # The code of the warning that voids the ruling.
    doubt: str | None


@dataclass(init=False, repr=False, eq=False)
class Sustained(Record):
    """With --sustain. The result's other times are then of the last third of each run. The figures are absent if no
    run reached its end.
    """

    # Of each process's run.
    duration_ns: int
    # The mean run as a long one begins.
    start_ns: float | None
    # The mean run of the last third. It is the settled speed if `settled` is true.
    end_ns: float | None
    # Its 95% interval.
    low_ns: float | None
    # Its other end.
    high_ns: float | None
    # The last third shows no trend.
    settled: bool
    # When it became clearly slower than at the start, if it did.
    fell_at_ns: float | None
    # The temperature at `fell_at_ns`.
    fell_at_c: float | None
    start_temperature_c: float | None
    # The median over the last third.
    end_temperature_c: float | None
    timeline: list[SustainedReading]


@dataclass(init=False, repr=False, eq=False)
class SustainedReading(Record):
    """A stretch of one long run."""

    # Its place in `processes`.
    process: int
    # When it began, since that run did.
    at_ns: int
    count: int
    mean_ns: float
    # Of the hottest zone, about when it began.
    temperature_c: float | None


@dataclass(init=False, repr=False, eq=False)
class Parts(Record):
    """Of an encoder with its decoder."""

    times: list[Part]
    # What it wrote for the sample that was timed first.
    text: str | None


@dataclass(init=False, repr=False, eq=False)
class Part(Record):
    """The time of one part, as the mean over the samples."""

    # features, encoder, first_token or later_tokens.
    name: str | None
    mean_ns: float | None
    # 95%.
    interval: Bounds | None
    comparison: Comparison | None


@dataclass(init=False, repr=False, eq=False)
class Work(Record):
    """What one run computes and moves, by the model's file. Over several samples, each count is the mean."""

    # At which it was counted; of several samples, the first.
    inputs: list[Tensor]
    macs: int | None
    bytes: int | None
    # Which `macs` leaves out.
    layers_without_macs: int | None
    # Which `bytes` leaves out.
    layers_without_bytes: int | None
    layers: list[LayerWork]


@dataclass(init=False, repr=False, eq=False)
class LayerWork(Record):
    """A node of the graph. A count that is not known is absent."""

    # TYPE#POSITION where the file gives no name.
    node: str | None
    type: str | None
    # Its first output.
    tensor: str | None
    # The multiply-accumulates of a convolution or a matrix product, without biases. 0 for other operators.
    macs: int | None
    # Of the tensors that it reads and writes, weights included, in the file's types.
    bytes: int | None


@dataclass(init=False, repr=False, eq=False)
class Explanation(Record):
    """Why the result's time is not that of its comparison's baseline. Intervals are 95%."""

    # Of a run, without a profiler.
    difference_ns: float | None
    interval: Bounds | None
    # The main one first.
    causes: list[TimeCause]
    # `difference_ns` less each cause's `added_ns`.
    unexplained_ns: float | None
    unexplained_interval: Bounds | None
    # In which each side was profiled.
    processes: int | None
    # Why no cause was looked for. The figures then mean nothing.
    cannot_tell: str | None


@dataclass(init=False, repr=False, eq=False)
class TimeCause(Record):
    """The `time_cause` of docs/result.schema.json."""

    # One of left_in_float, fell_back, conversions, weights_dequantized, lost_fusion, slow_kernel, more_work,
    # fewer_threads, slower_layers, in_integers, delegated, fewer_conversions, weights_ready, fused, fast_kernel,
    # less_work, more_threads, faster_layers.
    kind: str | None
    # Below 0 if it saves time.
    added_ns: float | None
    interval: Bounds | None
    # What integers would have saved besides, judging by the layers that run in them.
    missed_ns: float | None
    missed_interval: Bounds | None
    operators: int | None
    baseline_operators: int | None
    # The costliest first.
    types: list[str]
    baseline_types: list[str]
    # Up to ten, with the one that changed most first.
    layers: list[str]
    # `convolution` or `matrix_product`, if all its operators are that.
    products: str | None
    # How many of those the model has.
    out_of: int | None
    added_macs: int | None
    # Where its operators ran after a fallback.
    ran_on: str | None


@dataclass(init=False, repr=False, eq=False)
class Speedup(Record):
    """A target's speed-up over the baselines."""

    target: str
    device: str | None
    geometric_mean: float
    # The 95% interval of the measurement, for these tests.
    low: float | None
    high: float | None
    tests: list[str]


@dataclass(init=False, repr=False, eq=False)
class RuntimeListing(Record):
    """A row of `nndyno runtimes list`."""

    name: str
    version: str
    architecture: str | None
    formats: list[str]
    default: bool | None
    # Left out if it is not installed.
    folder: str | None


@dataclass(init=False, repr=False, eq=False)
class Recommendation(Record):
    """The `recommendation` of docs/result.schema.json."""

    name: str
    target: str
    # Its place in `results`.
    result: int


@dataclass(init=False, repr=False, eq=False)
class Search(Record):
    """From tune."""

    # One of latency, first_answer, memory, energy, throughput, decode, sustained.
    goal: str
    # The place in `results` of the one against which quality was measured, which is in float32.
    reference: int
    # The place of the same model and runtime as an application would run them, in the runtime's own precision and on
    # its own count of threads. It was timed beside the choice.
    baseline: int | None
    # As flags, with the default if none on quality was given.
    limits: list[str]
    # Why there is no choice, although a candidate may keep the limits.
    cannot_tell: str | None
    # With --quantize: how many samples calibrated the copies and chose their layers. Nothing was judged on them.
    calibration_samples: int | None
    # The chosen model in the folder of --save, as a command takes it.
    saved: str | None
