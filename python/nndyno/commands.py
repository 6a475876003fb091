"""One function for each command. `./dev schema` writes this file from the program's flags."""

from __future__ import annotations

from collections.abc import Sequence

from nndyno import options
from nndyno.calling import measure, perform
from nndyno.run import Run

__all__ = [
    "bench",
    "generate",
    "tune",
    "compare",
    "suite",
    "merge",
    "support",
    "accelerators",
    "stress",
    "inspect",
    "eval",
    "score",
    "dump",
    "diff",
    "profile",
    "show",
    "report",
    "runtimes",
    "runtimes_list",
    "runtimes_install",
    "runtimes_remove",
    "devices",
    "devices_clean",
]


def bench(
    *models: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    compile_cache: options.Switch = False,
    cold_start: options.Switch = False,
    no_yardstick: options.Switch = False,
    tolerance: options.Share = None,
    save_outputs: options.Path = None,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    language: options.Text = None,
    greedy: options.Switch = False,
    precision: options.Share = None,
    max_time: options.Time = None,
    iterations: options.Count = None,
    duration: options.Time = None,
    processes: options.Count = None,
    warmup: options.CountOrTime = None,
    pause: options.Time = None,
    margin: options.Share = None,
    energy: options.Switch = False,
    energy_source: options.Text = None,
    sustain: options.Time = None,
    concurrency: options.Count = None,
    rate: options.Count = None,
    sweep: options.Pairs = None,
    together: options.Items = None,
    cycle: options.Pairs = None,
    fail_if_slower: options.Share = None,
    fail_if_slower_to_load: options.Share = None,
    fail_if_more_memory: options.Share = None,
    fail_if_more_gpu_memory: options.Share = None,
    fail_if_more_energy: options.Share = None,
    max_latency: options.Time = None,
    max_memory: options.Bytes = None,
    limit: options.Texts = None,
    against: options.Text = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    google_benchmark: options.Path = None,
    minibench_json: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Time models, and tell whether one target is really faster than another.

    Args:
        models: a model's file, a folder of models, or hf:OWNER/REPO/FILE
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        compile_cache: also time compiling with and without the runtime's cache
        cold_start: also time the first answer with the model out of the page cache
        no_yardstick: do not time the fixed workload by which `compare` cancels the machine's drift
        tolerance: how far outputs may be from the first target's (default: by the precision)
        save_outputs: write the first run's outputs as DIR/RESULT/OUTPUT.npy
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        input_count: use only this many of the samples, chosen by the seed
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        language: that of the speech, like de (default: a multilingual model detects it)
        greedy: decode greedily, even if generation_config.json asks for beams or sampling
        precision: stop when the 95% interval is this narrow (default: 1%, or 0.5% for a ratio)
        max_time: stop after this long (default: 4s for each target, more for a slow model)
        iterations: time exactly this many runs of each target instead
        duration: time each target for this long instead
        processes: spread fixed work over this many fresh processes (default: 5)
        warmup: each process's warm-up (default: until the timings settle)
        pause: sleep before each timed run
        margin: a smaller change is never called faster or slower (default: 1%)
        energy: also measure joules for each run and mean watts, net of idle
        energy_source: the same, from rapl, psys, nvml, nvml:N, ina3221, pmic or battery
        sustain: run each target alone for this long, and judge the speed that it settles at
        concurrency: keep N requests in flight, and give requests a second
        rate: N requests fall due each second, and latency counts from then
        sweep: a result for each value of a target's option, concurrency, rate, shape, an input or a dimension
        together: these sweeps move in step, and do not multiply
        cycle: go through these values of shape, an input or a dimension in one loaded model
        fail_if_slower: latency grew by more than this, like 3%
        fail_if_slower_to_load: the time to load and compile did
        fail_if_more_memory: peak memory did
        fail_if_more_gpu_memory: a GPU's memory grew by more than this
        fail_if_more_energy: the energy of a run did
        max_latency: the median, or the mean over samples, is above this
        max_memory: the peak that the model added is above this, like 200MB
        limit: any figure breaks this bound, like 'p99_ns<=30ms'; may be repeated
        against: hold each model against its version in git, and not against the first result
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        google_benchmark: write the latencies as Google Benchmark's JSON
        minibench_json: write minibench's benchmark_results.json
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(bench, locals())


def generate(
    *models: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    sweep: options.Pairs = None,
    cold_start: options.Switch = False,
    no_yardstick: options.Switch = False,
    prompt: options.Text = None,
    prompt_ids: options.Path = None,
    prompt_tokens: options.Items = None,
    new_tokens: options.Count = None,
    depth: options.Items = None,
    capacity: options.Count = None,
    tokenizer: options.Path = None,
    seed: options.Count = None,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    input_count: options.Count = None,
    text_column: options.Texts = None,
    language: options.Text = None,
    greedy: options.Switch = False,
    precision: options.Share = None,
    max_time: options.Time = None,
    iterations: options.Count = None,
    duration: options.Time = None,
    processes: options.Count = None,
    warmup: options.CountOrTime = None,
    pause: options.Time = None,
    margin: options.Share = None,
    energy: options.Switch = False,
    energy_source: options.Text = None,
    fail_if_slower: options.Share = None,
    fail_if_slower_to_load: options.Share = None,
    fail_if_more_memory: options.Share = None,
    fail_if_more_gpu_memory: options.Share = None,
    fail_if_more_energy: options.Share = None,
    max_latency: options.Time = None,
    max_memory: options.Bytes = None,
    limit: options.Texts = None,
    against: options.Text = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    minibench_json: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Time a language model: its first token, and tokens a second.

    Args:
        models: a decoder's file, its exported folder, or hf:OWNER/REPO/FILE
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        sweep: a result for each value of a target's option, depth or prompt-tokens
        cold_start: also time the first answer with the model out of the page cache
        no_yardstick: do not time the fixed workload by which `compare` cancels the machine's drift
        prompt: the prompt, as it is, with no chat template
        prompt_ids: the prompt, as an .npy of token ids
        prompt_tokens: a prompt of this many seeded tokens (default: 128)
        new_tokens: how many tokens to generate (default: 64; on samples, as many as the model chooses)
        depth: put this many seeded tokens in the cache first (default: 0)
        capacity: the tokens that the cache has room for (default: enough, or max_length under --max-memory)
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the model's own)
        seed: the seed of all that is random (default: 0)
        input: the encoder's samples: clips, texts or images
        inputs: samples in memory: arrays by name, or texts
        input_count: use only this many of the samples, chosen by the seed
        text_column: a table's column of text; twice for a pair (default: by its name)
        language: that of the speech, like de (default: a multilingual model detects it)
        greedy: decode greedily, even if generation_config.json asks for beams or sampling
        precision: stop when the 95% interval is this narrow (default: 1%, or 0.5% for a ratio)
        max_time: begin no generation after this long (default: 20s to 50s for each result)
        iterations: time exactly this many generations of each target instead
        duration: time each target for this long instead
        processes: spread fixed work over this many fresh processes (default: 5)
        warmup: generations that warm each process up (default: until the timings settle)
        pause: sleep before each timed generation
        margin: a smaller change is never called faster or slower (default: 1%)
        energy: also measure joules for each new token and mean watts, net of idle
        energy_source: the same, from rapl, psys, nvml, nvml:N, ina3221, pmic or battery
        fail_if_slower: latency grew by more than this, like 3%
        fail_if_slower_to_load: the time to load and compile did
        fail_if_more_memory: peak memory did
        fail_if_more_gpu_memory: a GPU's memory grew by more than this
        fail_if_more_energy: the energy of a run did
        max_latency: the median, or the mean over samples, is above this
        max_memory: the peak that the model added is above this, like 200MB
        limit: any figure breaks this bound, like 'p99_ns<=30ms'; may be repeated
        against: hold each model against its version in git, and not against the first result
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        minibench_json: write minibench's benchmark_results.json
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(generate, locals())


def tune(
    *models: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    goal: options.Text = None,
    threads: options.Items = None,
    max_time: options.Time = None,
    concurrency: options.Count = None,
    sustain: options.Time = None,
    energy_source: options.Text = None,
    prompt_tokens: options.Count = None,
    new_tokens: options.Count = None,
    capacity: options.Count = None,
    max_error: options.Share = None,
    max_drop: options.Share = None,
    min_accuracy: options.Share = None,
    max_latency: options.Time = None,
    max_memory: options.Bytes = None,
    limit: options.Texts = None,
    quantize: options.Switch = False,
    recipe: options.Texts = None,
    save: options.Path = None,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    task: options.Text = None,
    images: options.Path = None,
    truth: options.Path = None,
    label_column: options.Text = None,
    labels: options.Path = None,
    label_offset: options.Count = None,
    ignore_label: options.Count = None,
    output_name: options.Text = None,
    head: options.Text = None,
    pooling: options.Text = None,
    window: options.Count = None,
    normalizer: options.Text = None,
    language: options.Text = None,
    greedy: options.Switch = False,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Find the variant, runtime and settings to ship.

    Args:
        models: the reference and its variants: files, a folder, or hf:OWNER/REPO
        on: search only here, and keep what this sets; may be repeated (default: every runtime that reads a model)
        goal: latency, first_answer, memory, energy, throughput, decode, sustained (default: latency, or decode for a
            language model)
        threads: the numbers of threads to try (default: 1, 2, 4 and so on, up to the cores)
        max_time: search no longer than this
        concurrency: throughput: the requests in flight (default: one for each core)
        sustain: sustained: how long each contender runs without pause (default: 5m)
        energy_source: energy: rapl, psys, nvml, nvml:N, ina3221, pmic or battery
        prompt_tokens: language models: the length of the prompt (default: 128)
        new_tokens: language models: how many tokens to generate (default: 64)
        capacity: language models: the tokens that the cache has room for (default: as in generate)
        max_error: the outputs' relative error against the reference's (default: 1%)
        max_drop: how far the task's figure may fall, or the perplexity rise (default with a truth or a language
            model: 1%)
        min_accuracy: the least top-1, AP, mIoU or cosine, or a language model's agreement
        max_latency: the longest latency, like 20ms
        max_memory: the most memory that the model may add at its peak, like 200MB
        limit: any figure breaks this bound, like 'size_bytes<=25MB'; may be repeated
        quantize: add quantised copies of the reference, made by its runtime's maker's quantiser
        recipe: quantise only so: int8_static, int8_dynamic, int8_weights, int4_weights or float16
        save: write the chosen model there, with its files and the report
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        input_count: use only this many of the samples, chosen by the seed
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        task: one of agree, classify, detect, embed, lm, segment, transcribe (default: agree)
        images: the images, perhaps in a folder for each class; --input takes other samples too
        truth: labels, COCO JSON, YOLO's folder or data.yaml, a folder of masks, or transcripts
        label_column: the column of a table that holds the labels or the transcripts (default: by its name)
        labels: the names of the model's classes, one a line
        label_offset: classify: the model's class less the truth's; detect: the truth's id less the model's
        ignore_label: segment: the value in masks that is not counted (default: 255)
        output_name: the output to score (default: by shape)
        head: detect: tflite, yolov8, yolov5, end_to_end, detr, rt_detr, yolox (default: by shape)
        pooling: embed: mean (default), first or last of the positions
        window: lm: the tokens in a window (default: 512, or the shortest context)
        normalizer: transcribe: english, basic or none (default: by the language)
        language: that of the speech, like de (default: a multilingual model detects it)
        greedy: decode greedily, even if generation_config.json asks for beams or sampling
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(tune, locals())


def compare(
    *results: options.FilePath | Run | Sequence[options.FilePath | Run],
    drift: options.Share = None,
    fail_if_slower: options.Share = None,
    fail_if_slower_to_load: options.Share = None,
    fail_if_more_memory: options.Share = None,
    fail_if_less_accurate: options.Share = None,
    fail_if_more_gpu_memory: options.Share = None,
    fail_if_more_energy: options.Share = None,
    limit: options.Texts = None,
    allow_vanished: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Tell what changed between earlier results and later ones, and fail on a regression.

    Args:
        results: the old result, then the new ones; a folder stands for the runs in it
        drift: how far the machine's speed may have moved between them (default: from the runs)
        fail_if_slower: latency grew by more than this, like 3%
        fail_if_slower_to_load: the time to load and compile did
        fail_if_more_memory: peak memory did
        fail_if_less_accurate: the task's main figure fell by more points than this, like 0.5%
        fail_if_more_gpu_memory: a GPU's memory grew by more than this
        fail_if_more_energy: the energy of a run did
        limit: any figure breaks this bound, like 'latency_ns<=20ms'; may be repeated
        allow_vanished: let a result that is only among the old ones pass
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(compare, locals())


def suite(
    *paths: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    filter: options.Text = None,
    list: options.Switch = False,
    shard: options.Text = None,
    resume: options.SwitchOrPath = False,
    record: options.SwitchOrPath = False,
    preset: options.Text = None,
    max_iterations: options.Count = None,
    complete_input_set: options.Switch = False,
    check_every: options.Count = None,
    pause: options.Time = None,
    compile_cache: options.Switch = False,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    google_benchmark: options.Path = None,
    junit: options.Path = None,
    mlts_csv: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Check and time many models against golden outputs.

    Args:
        paths: a suite's file or folder, a folder in ONNX's test layout, or models
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        filter: only the tests in whose names this is found
        list: name the tests, and run nothing
        shard: only every Nth test, from the Ith on
        resume: keep the finished tests of this result, or of the file that --json names
        record: write a suite with this target's outputs as golden (default: PATH/recorded)
        preset: short (the default), repeatable or compilation
        max_iterations: time at most this many runs of a test
        complete_input_set: time one pass through the inputs instead
        check_every: check the timed runs of every Nth pass through the inputs (default: 1)
        pause: sleep between tests
        compile_cache: also time compiling with and without the runtime's cache
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        input_count: use only this many of the samples, chosen by the seed
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        google_benchmark: write the latencies as Google Benchmark's JSON
        junit: write JUnit XML
        mlts_csv: write the CSV of Android's NNAPI benchmark
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(suite, locals())


def merge(
    *results: options.FilePath | Run | Sequence[options.FilePath | Run],
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    google_benchmark: options.Path = None,
    junit: options.Path = None,
    mlts_csv: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Join the results of a suite's shards.

    Args:
        results: a file that `suite --json` wrote
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        google_benchmark: write the latencies as Google Benchmark's JSON
        junit: write JUnit XML
        mlts_csv: write the CSV of Android's NNAPI benchmark
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(merge, locals())


def support(
    *paths: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    filter: options.Text = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Show how much of each model each accelerator takes.

    Args:
        paths: a model, a folder of models, or a suite
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        filter: only the models in whose names this is found
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(support, locals())


def accelerators(
    *,
    on: options.Texts = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """List each runtime's accelerators and options.

    Args:
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(accelerators, locals())


def stress(
    *paths: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    filter: options.Text = None,
    supported_only: options.Switch = False,
    mmap: options.Switch = False,
    no_mmap: options.Switch = False,
    scenario: options.Texts = None,
    threads: options.Count = None,
    processes: options.Count = None,
    duration: options.Time = None,
    shared: options.Switch = False,
    compile_only: options.Switch = False,
    max_slowdown: options.Share = None,
    keep_going: options.Switch = False,
    in_process: options.Switch = False,
    graphs: options.Count = None,
    reference: options.Text = None,
    save: options.Path = None,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    junit: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Load a runtime with threads and processes until it crashes, hangs, leaks or answers wrongly.

    Args:
        paths: a model, a folder of models, or a suite
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        filter: only the models in whose names this is found
        supported_only: skip the models that the accelerator does not take
        mmap: map the models into memory (default)
        no_mmap: read them into memory
        scenario: infer (default), compile, kill, degrade, leak, random or all; it repeats
        threads: threads that call the runtime, in each process (default: 4)
        processes: processes at once (default: 1)
        duration: of each model, target and scenario (default: 30s)
        shared: threads share one compiled model, where the runtime allows it
        compile_only: compile and random do not run what they compile
        max_slowdown: what degrade allows (default: 50%)
        keep_going: start again after a failure, and group those that are alike
        in_process: become the worker, for a debugger or a sanitizer
        graphs: stop after this many
        reference: whose outputs are right (default: litert:reference)
        save: where those that fail go (default: nndyno-findings)
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        input_count: use only this many of the samples, chosen by the seed
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        junit: write JUnit XML
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(stress, locals())


def inspect(
    *models: options.FilePath | Sequence[options.FilePath],
    device: options.Texts = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Show a model's inputs, outputs, quantisation, operators, work and backends, without loading a runtime.

    Args:
        models: a model's file, a folder of models, or hf:OWNER/REPO/FILE
        device: makes no difference: the file is read here
        timeout: give up on a download that is silent for longer (default: 5m)
        offline: download no model
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(inspect, locals())


def eval(
    *models: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    predictions: options.Path = None,
    task: options.Text = None,
    images: options.Path = None,
    truth: options.Path = None,
    label_column: options.Text = None,
    labels: options.Path = None,
    label_offset: options.Count = None,
    ignore_label: options.Count = None,
    output_name: options.Text = None,
    head: options.Text = None,
    pooling: options.Text = None,
    window: options.Count = None,
    normalizer: options.Text = None,
    language: options.Text = None,
    greedy: options.Switch = False,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    check_preprocess: options.Switch = False,
    budget: options.Time = None,
    ovic: options.Switch = False,
    min_accuracy: options.Share = None,
    max_drop: options.Share = None,
    max_error: options.Share = None,
    limit: options.Texts = None,
    against: options.Text = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Measure a model's quality on your samples, beside its latency.

    Args:
        models: a model's file, a folder of models, or hf:OWNER/REPO/FILE
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        predictions: write the detections as COCO results, or the transcripts as JSON Lines
        task: one of agree, classify, detect, embed, lm, segment, transcribe
        images: the images, perhaps in a folder for each class; --input takes other samples too
        truth: labels, COCO JSON, YOLO's folder or data.yaml, a folder of masks, or transcripts
        label_column: the column of a table that holds the labels or the transcripts (default: by its name)
        labels: the names of the model's classes, one a line
        label_offset: classify: the model's class less the truth's; detect: the truth's id less the model's
        ignore_label: segment: the value in masks that is not counted (default: 255)
        output_name: the output to score (default: by shape)
        head: detect: tflite, yolov8, yolov5, end_to_end, detr, rt_detr, yolox (default: by shape)
        pooling: embed: mean (default), first or last of the positions
        window: lm: the tokens in a window (default: 512, or the shortest context)
        normalizer: transcribe: english, basic or none (default: by the language)
        language: that of the speech, like de (default: a multilingual model detects it)
        greedy: decode greedily, even if generation_config.json asks for beams or sampling
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        input_count: use only this many of the samples, chosen by the seed
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        check_preprocess: see whether other usual settings do clearly better
        budget: inference time for each image; those not reached count as wrong
        ovic: follow OVIC's protocol, and check the model against its rules
        min_accuracy: exit with 1 if top-1, AP, mIoU, the cosine or lm's agreement is lower, like 70%
        max_drop: exit with 1 if it is further below the first result's, or the perplexity or wer above, like 1%
        max_error: agree, embed: exit with 1 if the relative error is higher, like 2%
        limit: any figure breaks this bound, like 'neighbour_overlap>=90%'; may be repeated
        against: hold each model against its version in git, and not against the first result
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(eval, locals())


def score(
    *results: options.FilePath | Sequence[options.FilePath],
    truth: options.Path = None,
    min_accuracy: options.Share = None,
    limit: options.Texts = None,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Score detections in COCO's result format, with no model.

    Args:
        results: a file of COCO results
        truth: COCO annotations
        min_accuracy: exit with 1 if top-1, AP, mIoU, the cosine or lm's agreement is lower, like 70%
        limit: any figure breaks this bound, like 'AP50>=60%'; may be repeated
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(score, locals())


def dump(
    *models: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    output: options.Path = None,
    layers: options.Text = None,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    filter: options.Text = None,
    input_index: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Write every intermediate tensor of a model as .npy.

    Args:
        models: a model's file, a folder of models, a suite, or hf:OWNER/REPO/FILE
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        output: write under DIR/MODEL/TARGET
        layers: only the tensors in whose names this is found
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        filter: only the models of a suite in whose names this is found
        input_index: the first input to run, counting from 0
        input_count: how many inputs to run (default: 1)
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(dump, locals())


def diff(
    *models: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    layers: options.Text = None,
    atol: options.Number = None,
    rtol: options.Number = None,
    limit: options.Texts = None,
    extract: options.Path = None,
    rank_by_effect: options.Switch = False,
    max_error: options.Share = None,
    save: options.Path = None,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    filter: options.Text = None,
    input_index: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    netron: options.Path = None,
    model_explorer: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Compare two sides layer by layer, and name the layer that goes wrong.

    Args:
        models: one model for two targets, two models, or two dump folders
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        layers: only the tensors in whose names this is found
        atol: an element may be off by this (default: by each layer's type and precision)
        rtol: and by this times the reference's value
        limit: any figure breaks this bound, like 'relative_error<=1%'; may be repeated
        extract: save the smallest model that shows the fault, and its data in a folder beside it
        rank_by_effect: rank a quantised model's layers by what each does to the outputs
        max_error: also find the layers to exclude, so that the outputs' relative error is at most this
        save: write the model with those layers in float there, with its files and the report
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        filter: only the models of a suite in whose names this is found
        input_index: the first input to run, counting from 0
        input_count: how many inputs to run (default: 1)
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        netron: write the last model's figures for each layer, as JSON to drop on its graph in Netron
        model_explorer: write the same as Model Explorer's custom node data
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(diff, locals())


def profile(
    *models: options.FilePath | Sequence[options.FilePath],
    on: options.Texts = None,
    against: options.Text = None,
    iterations: options.Count = None,
    max_time: options.Time = None,
    input: options.Paths = None,
    inputs: options.Samples | None = None,
    shape: options.Shapes = None,
    dim: options.Pairs = None,
    fill: options.Pairs = None,
    seed: options.Count = None,
    input_count: options.Count = None,
    tokenizer: options.Path = None,
    text_column: options.Texts = None,
    max_tokens: options.Count = None,
    sample_rate: options.Count = None,
    normalize_audio: options.Text = None,
    hop: options.Count = None,
    carry: options.Texts = None,
    output_rate: options.Count = None,
    preprocess: options.Text = None,
    framing: options.Text = None,
    crop: options.Share = None,
    resize: options.Text = None,
    mean: options.Items = None,
    deviation: options.Items = None,
    channels: options.Text = None,
    size: options.Sides = None,
    device: options.Texts = None,
    cpus: options.Items = None,
    cool_to: options.Number = None,
    cool_limit: options.Time = None,
    env: options.Pairs = None,
    timeout: options.Time = None,
    offline: options.Switch = False,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    trace: options.Path = None,
    netron: options.Path = None,
    model_explorer: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Show the time that each operator takes, and why one model or target is slower than another.

    Args:
        models: a model's file, a folder of models, or hf:OWNER/REPO/FILE
        on: [label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare
        against: hold each model against its version in git, and not against the first result
        iterations: profile this many runs, and time as many (default: a second's worth, from 3 to 200)
        max_time: stop timing for the verdict after this long, as bench does
        input: a file or folder of arrays, images, text or audio; other inputs are generated
        inputs: samples in memory: arrays by name, or texts
        shape: an input's shape, like ids=1x128, where the model leaves it open
        dim: the size of a named dimension in every input, like batch=8
        fill: generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1
        seed: the seed of all that is random (default: 0)
        input_count: use only this many of the samples, chosen by the seed
        tokenizer: tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)
        text_column: a table's column of text; twice for a pair (default: by its name)
        max_tokens: cut longer texts (default: as the model or the tokeniser says)
        sample_rate: resample audio to this (default: as the model's files say, or 16000)
        normalize_audio: give each clip a mean of 0 and a variance of 1 (default: as those files say)
        hop: take each clip in chunks of this many new samples (default: a stream's own)
        carry: a stream's output that is this input in the next chunk, or off (default: by name and shape)
        output_rate: that of the audio which the model makes (default: as its files say)
        preprocess: inception, ovic, torchvision, stretch or letterbox (default: by the model's form)
        framing: square, cover, stretch or letterbox
        crop: how much of the middle to keep, like 0.875
        resize: nearest, area, bilinear, bicubic or lanczos
        mean: what is taken from pixels of 0 to 255
        deviation: what they are then divided by
        channels: rgb or bgr
        size: where the model leaves it open (default: the image's own; in eval, the task's usual one)
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        cpus: pin the workers to big, little, or CPUs like 0,2-3
        cool_to: wait before a run until the device is this cool, like 40C
        cool_limit: but no longer than this (default: 5m)
        env: set a variable in the workers' environment
        timeout: one call to the runtime, or a silent download, that takes longer has hung (default: 5m)
        offline: download neither runtimes nor models
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        trace: write a typical run as Chrome trace JSON, for Perfetto
        netron: write the last model's figures for each layer, as JSON to drop on its graph in Netron
        model_explorer: write the same as Model Explorer's custom node data
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(profile, locals())


def show(
    *results: options.FilePath | Run | Sequence[options.FilePath | Run],
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Print a stored result in full, and exit as its command did.

    Args:
        results: a file that --json wrote
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return measure(show, locals())


def report(
    *results: options.FilePath | Run | Sequence[options.FilePath | Run],
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    google_benchmark: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    config: options.Path = None,
    no_config: options.Switch = False,
    progress: bool = True,
) -> str:
    """Turn stored results into one page that opens offline, or into another format.

    Args:
        results: a file that --json wrote, or a folder of them
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        google_benchmark: write the latencies as Google Benchmark's JSON
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        config: take the flags that are not given from this file (default: nndyno.toml)
        no_config: do not read nndyno.toml
        progress: show the program's progress on stderr
    """
    return perform(report, locals())


def runtimes(
    *,
    progress: bool = True,
) -> str:
    """List, install and remove the makers' builds of the runtimes.

    Args:
        progress: show the program's progress on stderr
    """
    return perform(runtimes, locals())


def runtimes_list(
    *,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Show the runtimes, and which versions are installed.

    Args:
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        progress: show the program's progress on stderr
    """
    return measure(runtimes_list, locals())


def runtimes_install(
    *runtimes: options.FilePath | Sequence[options.FilePath],
    platform: options.Text = None,
    timeout: options.Time = None,
    progress: bool = True,
) -> str:
    """Download runtimes into the cache.

    Args:
        runtimes: NAME, NAME@VERSION, or llama.cpp@DIR for your build of that
        platform: such as linux-aarch64 or android-aarch64 (default: this machine's)
        timeout: give up on a download that is silent for longer (default: 5m)
        progress: show the program's progress on stderr
    """
    return perform(runtimes_install, locals())


def runtimes_remove(
    *runtimes: options.FilePath | Sequence[options.FilePath],
    platform: options.Text = None,
    progress: bool = True,
) -> str:
    """Remove one version of a runtime, or all of them.

    Args:
        runtimes: NAME, NAME@VERSION, or llama.cpp@DIR for your build of that
        platform: such as linux-aarch64 or android-aarch64 (default: this machine's)
        progress: show the program's progress on stderr
    """
    return perform(runtimes_remove, locals())


def devices(
    *,
    device: options.Texts = None,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Probe this machine and the devices attached to adb, or those that are named.

    Args:
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        progress: show the program's progress on stderr
    """
    return measure(devices, locals())


def devices_clean(
    *,
    device: options.Texts = None,
    details: options.Switch = False,
    json: options.Path = None,
    csv: options.Path = None,
    markdown: options.Path = None,
    html: options.Path = None,
    title: options.Text = None,
    private: options.Switch = False,
    no_images: options.Switch = False,
    progress: bool = True,
) -> Run:
    """Remove all that nndyno put on a device.

    Args:
        device: local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once
        details: print every table
        json: write the result document
        csv: write the table, with figures in full
        markdown: write the table as Markdown
        html: write a page with charts, which opens offline
        title: the title of the page and of the Markdown (default: the models' names)
        private: leave your texts, prompts and images, and what a model wrote, out of every output
        no_images: leave the copies of your images out of all that is written
        progress: show the program's progress on stderr
    """
    return measure(devices_clean, locals())
