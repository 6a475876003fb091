#include "nndyno/cli/flags.h"

#include <cmath>
#include <filesystem>

#include "nndyno/cli/terminal.h"
#include "nndyno/core/containers.h"
#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/result/figures.h"
#include "nndyno/samples/image/preprocess.h"
#include "nndyno/store/catalogue.h"

namespace nndyno::cli {
namespace {

// NAME=VALUE, or a VALUE alone, whose name is empty.
std::pair<std::string, std::string> named(const std::string& text) {
  const auto equals = text.find('=');
  if (equals == std::string::npos) return {"", text};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// A flag that repeats, and adds NAME=VALUE to a map each time.
template <class Map, class Parse>
Flag map_flag(std::string name, const std::string& value, std::string help, Map& map, Parse parse) {
  const auto set = [&map, parse, value](const std::string& text) {
    const auto [key, given] = named(text);
    if (key.empty() && !value.starts_with('[')) throw bad_input("write " + value + ", not '" + text + "'");
    if (!map.emplace(key, parse(given)).second) throw bad_input("'" + key + "' is given twice");
  };
  return {std::move(name), value, std::move(help), set, true};
}

InputFile input_file(const std::string& text) {
  std::error_code absent;
  if (std::filesystem::exists(text, absent)) return {"", text};  // a file's own name may hold '='
  const auto [name, path] = named(text);
  return {name, path};
}

Duration timeout_of(const std::string& text) {
  const Duration timeout = parse_duration(text);
  if (timeout == Duration::zero()) throw bad_input("it must be more than 0");
  return timeout;
}

std::vector<double> numbers_of(const std::string& text) {
  return mapped(split(text, ','), [](const std::string& part) { return number_of(std::string(trim(part))); });
}

Size size_of(const std::string& text) {
  const Shape sides = parse_shape(text);
  if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > 8192) {
    throw bad_input("write 224 or 640x480, with sides up to 8192");
  }
  return {static_cast<int>(sides.front()), static_cast<int>(sides.back())};
}

bool yes_or_no(const std::string& text) {
  const auto answer = parse_bool(lowercase(text));
  if (!answer) throw bad_input("write on or off, not '" + text + "'");
  return *answer;
}

void add_carry(AudioOptions& options, const std::string& text) {
  auto& pairs = options.carry ? *options.carry : options.carry.emplace();
  if (parse_bool(lowercase(text)) == false) return;
  const auto [output, input] = named(text);
  if (output.empty() || input.empty()) throw bad_input("write OUTPUT=INPUT or off, not '" + text + "'");
  if (!pairs.emplace(output, input).second) throw bad_input("'" + output + "' is given twice");
}

double celsius_of(std::string text) {
  for (const std::string_view unit : {"C", "c", "°"}) {
    if (text.ends_with(unit)) text.resize(text.size() - unit.size());
  }
  const auto celsius = parse_number(trim(text));
  if (!celsius || *celsius <= 0) throw bad_input("write it in degrees Celsius, like 40C");
  return *celsius;
}

}  // namespace

std::int64_t count_of(const std::string& text) {
  const auto count = parse_integer(text);
  if (!count || *count < 0) throw bad_input("'" + text + "' is not a whole number of 0 or more");
  return *count;
}

std::vector<std::int64_t> counts_of(const std::string& text) {
  return mapped(split(text, ','), [](const std::string& part) { return count_of(std::string(trim(part))); });
}

double number_of(const std::string& text) {
  const auto number = parse_number(text);
  if (!number || *number < 0) throw bad_input("'" + text + "' is not a number of 0 or more");
  return *number;
}

Flag with_choices(Flag flag, const std::vector<std::string>& names) {
  for (const std::string& name : names) flag.choices.push_back({name});
  return flag;
}

Flag with_runtimes_as_choices(Flag flag) {
  for (const KnownRuntime& runtime : known_runtimes()) flag.choices.push_back({runtime.name, join(runtime.formats)});
  return flag;
}

Flag switch_flag(std::string name, std::string help, bool& member) {
  return {std::move(name), "", std::move(help), [&member](const std::string&) { member = true; }};
}

Flag list_flag(const std::string& name, std::string help, std::vector<std::string>& member) {
  return {name, name, std::move(help), [&member](const std::string& text) { member.push_back(text); }, true, true};
}

Flag target_flag(std::vector<Target>& targets) {
  return with_runtimes_as_choices(
      {"--on", "TARGET", "[label=]runtime[@version|@path][:accelerator][,key=value...], or all; repeat it to compare",
       [&targets](const std::string& text) { targets.push_back(parse_target(text)); }, true});
}

Flag download_timeout_flag(Duration& timeout) {
  return {"--timeout", "TIME", "give up on a download that is silent for longer (default: 5m)",
          into(timeout, timeout_of)};
}

Flag device_flag(DeviceOptions& options) {
  return {"--device",
          "DEVICE",
          "local (default), ssh:HOST or adb[:SERIAL]; repeat it for several at once",
          [&options](const std::string& text) { options.names.push_back(text); },
          true,
          false,
          {{"local", "this machine"}, {"adb", "the attached phone"}, {"ssh:", "a host"}}};
}

FlagGroup device_flags(DeviceOptions& options) {
  options.observer = terminal_observer();
  const auto set_cpus = [&options](const std::string& text) {
    options.cores = enum_named<Cores>(lowercase(text));
    if (!options.cores) options.cpus = parse_cpu_list(text);
  };
  return {
      "Device",
      {device_flag(options),
       with_choices<Cores>({"--cpus", "LIST", "pin the workers to big, little, or CPUs like 0,2-3", set_cpus}),
       {"--cool-to", "DEGREES", "wait before a run until the device is this cool, like 40C",
        into(options.cool_to_c, celsius_of)},
       {"--cool-limit", "TIME", "but no longer than this (default: 5m)", into(options.cool_limit, parse_duration)},
       map_flag("--env", "KEY=VALUE", "set a variable in the workers' environment", options.environment,
                std::identity()),
       {"--timeout", "TIME", "one call to the runtime, or a silent download, that takes longer has hung (default: 5m)",
        into(options.timeout, timeout_of)},
       switch_flag("--offline", "download neither runtimes nor models", options.offline)}};
}

Flags shape_flags(InputOptions& options) {
  return {map_flag("--shape", "[NAME=]SHAPE", "an input's shape, like ids=1x128, where the model leaves it open",
                   options.shapes, parse_shape),
          map_flag("--dim", "NAME=SIZE", "the size of a named dimension in every input, like batch=8", options.dims,
                   count_of)};
}

FlagGroup input_flags(InputOptions& options) {
  FlagGroup group{
      "Samples",
      {{"--input", "[NAME=]PATH", "a file or folder of arrays, images, text or audio; other inputs are generated",
        [&options](const std::string& text) { options.files.push_back(input_file(text)); }, true},
       map_flag("--fill", "[NAME=]VALUES",
                "generate this value, range or list, like sr=16000, image=0..255 or scales=0.6,1", options.fills,
                std::identity()),
       {"--seed", "N", "the seed of all that is random (default: 0)", into(options.seed, count_of)},
       {"--input-count", "N", "use only this many of the samples, chosen by the seed", into(options.count, count_of)}}};
  std::ranges::copy(shape_flags(options), std::inserter(group.flags, group.flags.begin() + 1));
  return group;
}

Flags decoding_flags(DecodingOptions& options) {
  return {{"--language", "CODE", "that of the speech, like de (default: a multilingual model detects it)",
           into(options.language, lowercase)},
          switch_flag("--greedy", "decode greedily, even if generation_config.json asks for beams or sampling",
                      options.greedy)};
}

FlagGroup preparation_flag_group(InputOptions& options) {
  PreprocessOptions& image = options.image;
  return {
      "Preparing text, audio and images",
      {{"--tokenizer", "PATH", "tokenizer.json, its folder or hf:OWNER/REPO (default: the one beside the model)",
        into(options.text.tokenizer)},
       {"--text-column", "NAME", "a table's column of text; twice for a pair (default: by its name)",
        [&options](const std::string& text) { options.text.columns.push_back(text); }, true},
       {"--max-tokens", "N", "cut longer texts (default: as the model or the tokeniser says)",
        into(options.text.max_tokens, count_of)},
       {"--sample-rate", "HZ", "resample audio to this (default: as the model's files say, or 16000)",
        into(options.audio.sample_rate, count_of)},
       with_choices({"--normalize-audio", "on|off",
                     "give each clip a mean of 0 and a variance of 1 (default: as those files say)",
                     into(options.audio.normalize, yes_or_no)},
                    {"on", "off"}),
       {"--hop", "N", "take each clip in chunks of this many new samples (default: a stream's own)",
        into(options.audio.hop, count_of)},
       {"--carry", "OUT=IN",
        "a stream's output that is this input in the next chunk, or off (default: by name and shape)",
        [&options](const std::string& text) { add_carry(options.audio, text); }, true},
       {"--output-rate", "HZ", "that of the audio which the model makes (default: as its files say)",
        into(options.audio.output_rate, count_of)},
       with_choices(
           {"--preprocess", "PRESET",
            "inception, ovic, torchvision, stretch or letterbox (default: by the model's form)",
            into(options.image.preset, [](const std::string& name) { return preprocess_preset(name).preset; })},
           preprocess_presets()),
       with_choices<Framing>(
           {"--framing", "HOW", "square, cover, stretch or letterbox", into(image.framing, choice_of<Framing>)}),
       {"--crop", "SHARE", "how much of the middle to keep, like 0.875", into(image.crop, number_of)},
       with_choices<ResizeFilter>({"--resize", "FILTER", "nearest, area, bilinear, bicubic or lanczos",
                                   into(image.filter, choice_of<ResizeFilter>)}),
       {"--mean", "N[,N,N]", "what is taken from pixels of 0 to 255", into(image.mean, numbers_of)},
       {"--deviation", "N[,N,N]", "what they are then divided by", into(image.deviation, numbers_of)},
       with_choices<ChannelOrder>({"--channels", "ORDER", "rgb or bgr", into(image.channels, choice_of<ChannelOrder>)}),
       {"--size", "W[xH]", "where the model leaves it open (default: the image's own; in eval, the task's usual one)",
        into(options.size, size_of)}}};
}

FlagGroup sample_flags(WatchOptions& options) {
  FlagGroup group = input_flags(options.inputs);
  group.flags.pop_back();  // here --input-count counts from --input-index on
  group.flags.push_back(
      {"--filter", "REGEX", "only the models of a suite in whose names this is found", into(options.filter)});
  group.flags.push_back(
      {"--input-index", "N", "the first input to run, counting from 0", into(options.input_index, count_of)});
  group.flags.push_back(
      {"--input-count", "N", "how many inputs to run (default: 1)", into(options.input_count, count_of)});
  return group;
}

Flag layers_flag(WatchOptions& options) {
  return {"--layers", "REGEX", "only the tensors in whose names this is found", into(options.layers)};
}

Flag variation_flag(std::string name, std::string help, std::vector<Variation>& variations) {
  const auto add = [&variations](const std::string& text) {
    const auto equals = text.find('=');
    Variation& variation = variations.emplace_back(Variation{std::string(trim(text.substr(0, equals)))});
    if (equals == std::string::npos) return;
    for (const std::string& value : split(text.substr(equals + 1), ',')) variation.values.emplace_back(trim(value));
  };
  return {std::move(name), "KEY=A,B...", std::move(help), add, true};
}

FlagGroup timing_flags(TimingOptions& options) {
  const auto set_warmup = [&options](const std::string& text) {
    if (parse_integer(text)) {
      options.warmup_runs = count_of(text);
    } else {
      options.warmup_time = parse_duration(text);
    }
  };
  return {
      "Timing",
      {{"--precision", "SHARE", "stop when the 95% interval is this narrow (default: 1%, or 0.5% for a ratio)",
        into(options.precision, share_of)},
       {"--max-time", "TIME", "stop after this long (default: 4s for each target, more for a slow model)",
        into(options.max_time, parse_duration)},
       {"--iterations", "N", "time exactly this many runs of each target instead", into(options.iterations, count_of)},
       {"--duration", "TIME", "time each target for this long instead", into(options.duration, parse_duration)},
       {"--processes", "N", "spread fixed work over this many fresh processes (default: 5)",
        into(options.processes, count_of)},
       {"--warmup", "N|TIME", "each process's warm-up (default: until the timings settle)", set_warmup},
       {"--pause", "TIME", "sleep before each timed run", into(options.pause, parse_duration)},
       {"--margin", "SHARE", "a smaller change is never called faster or slower (default: 1%)",
        into(options.margin, share_of)},
       switch_flag("--energy", "also measure joules for each run and mean watts, net of idle", options.energy),
       {"--energy-source", "NAME", "the same, from rapl, psys, nvml, nvml:N, ina3221, pmic or battery",
        into(options.energy_source)}}};
}

Flags limit_flags(std::map<std::string, double>& limits) {
  Flags flags;
  for (const Figure* figure : tracked_figures()) {
    const Tracking& tracking = *figure->tracking;
    const auto set = [&limits, figure](const std::string& text) { limits[figure->key] = share_of(text); };
    if (!tracking.flag.empty()) flags.push_back({tracking.flag, "SHARE", tracking.flag_help, set});
  }
  return flags;
}

Flag bound_flag(std::vector<std::string>& bounds, const std::string& example) {
  const auto set = [&bounds](const std::string& text) {
    parse_limit(text);  // so that a bad one is refused by its flag
    bounds.push_back(text);
  };
  return {"--limit", "BOUND", "any figure breaks this bound, like '" + example + "'; may be repeated", set, true};
}

Flag against_flag(std::optional<std::string>& revision) {
  return {"--against", "REVISION", "hold each model against its version in git, and not against the first result",
          into(revision)};
}

FlagGroup gate_flags(GateOptions& options) {
  FlagGroup group{"The gate (exit with 1 on evidence that)", limit_flags(options.limits)};
  std::erase_if(group.flags, [](const Flag& flag) { return flag.name == figure_named("accuracy").tracking->flag; });
  group.flags.insert(group.flags.end(),
                     {{"--max-latency", "TIME", "the median, or the mean over samples, is above this",
                       into(options.max_latency, timeout_of)},
                      {"--max-memory", "SIZE", "the peak that the model added is above this, like 200MB",
                       into(options.max_memory_bytes, parse_bytes)},
                      bound_flag(options.bounds, "p99_ns<=30ms"),
                      against_flag(options.against)});
  return group;
}

Flag cold_start_flag(bool& cold_start) {
  return switch_flag("--cold-start", "also time the first answer with the model out of the page cache", cold_start);
}

Flag no_yardstick_flag(bool& yardstick) {
  return {"--no-yardstick", "", "do not time the fixed workload by which `compare` cancels the machine's drift",
          [&yardstick](const std::string&) { yardstick = false; }};
}

}  // namespace nndyno::cli
