#include "nndyno/adapter/marshal.h"

#include "nndyno/core/text.h"

namespace nndyno::adapter {
namespace {

static_assert(static_cast<int>(DType::complex128) == NNDYNO_COMPLEX128);
static_assert(static_cast<int>(Aim::start) == NNDYNO_FOR_START);
static_assert(static_cast<int>(Delegation::full) == NNDYNO_DELEGATED_ALL);

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

std::vector<NndynoPair> pairs_of(const std::vector<Choice>& choices) {
  std::vector<NndynoPair> pairs;
  pairs.reserve(choices.size());
  for (const Choice& choice : choices) pairs.push_back({choice.name.c_str(), choice.description.c_str()});
  return pairs;
}

std::vector<Choice> choices_of(const NndynoPair* pairs, std::size_t count) {
  std::vector<Choice> choices;
  for (const NndynoPair& pair : std::span(pairs, count)) choices.push_back({pair.key, text_or_empty(pair.value)});
  return choices;
}

std::vector<Tunable> tunables_of(const NndynoDescription& description) {
  std::vector<Tunable> tunables;
  for (const NndynoTunable* given : std::span(description.tunables, description.tunable_count)) {
    const NndynoTunable one = widened(given);
    if (one.aim < 0 || one.aim > NNDYNO_FOR_START) continue;  // of a later version
    tunables.push_back({text_or_empty(one.accelerator), text_or_empty(one.option), text_or_empty(one.value),
                        static_cast<Aim>(one.aim), one.threaded != 0, one.quantized != 0});
  }
  return tunables;
}

NndynoTunable c_view(const Tunable& tunable) {
  return {.struct_size = sizeof(NndynoTunable),
          .accelerator = tunable.accelerator.c_str(),
          .option = tunable.option.empty() ? nullptr : tunable.option.c_str(),
          .value = tunable.value.c_str(),
          .aim = static_cast<NndynoAim>(tunable.aim),
          .threaded = tunable.threaded ? 1 : 0,
          .quantized = tunable.quantized ? 1 : 0};
}

std::optional<std::int64_t> if_known(std::int64_t value) { return value < 0 ? std::nullopt : std::optional(value); }

}  // namespace

TensorView::TensorView(const TensorInfo& info, ByteView data) : dim_names_(c_strings(info.dim_names)) {
  tensor_ = {.struct_size = sizeof tensor_,
             .name = info.name.c_str(),
             .alias = info.alias.c_str(),
             .dtype = static_cast<NndynoDType>(info.dtype),
             .rank = info.unknown_rank ? -1 : static_cast<std::int32_t>(info.shape.size()),
             .dims = info.shape.data(),
             .dim_names = dim_names_.size() == info.shape.size() ? dim_names_.data() : nullptr,
             .bounded = info.bounded ? 1 : 0,
             .data = data.data(),
             .data_size = data.size()};
  if (const auto& quantization = info.quantization) {
    zero_points_ = quantization->zero_points;
    zero_points_.resize(quantization->scales.size(), zero_points_.empty() ? 0 : zero_points_.front());
    tensor_.quantized_axis = quantization->axis;
    tensor_.scale_count = quantization->scales.size();
    tensor_.scales = quantization->scales.data();
    tensor_.zero_points = zero_points_.data();
  }
}

TensorViews::TensorViews(const std::vector<Tensor>& tensors) {
  views_.reserve(tensors.size());
  for (const Tensor& tensor : tensors) pointers_.push_back(views_.emplace_back(tensor.info, tensor.data).get());
}

TensorViews::TensorViews(const std::vector<TensorInfo>& infos) {
  views_.reserve(infos.size());
  for (const TensorInfo& info : infos) pointers_.push_back(views_.emplace_back(info).get());
}

TensorInfo info_of(const NndynoTensor& tensor) {
  const auto dims = dims_of(tensor);
  const bool known_type = tensor.dtype >= 0 && tensor.dtype <= NNDYNO_COMPLEX128;
  TensorInfo info{.name = text_or_empty(tensor.name),
                  .alias = text_or_empty(tensor.alias),
                  .dtype = known_type ? static_cast<DType>(tensor.dtype) : DType::other,
                  .shape = {dims.begin(), dims.end()},
                  .unknown_rank = tensor.rank < 0,
                  .bounded = tensor.bounded != 0};
  if (tensor.dim_names != nullptr) info.dim_names.assign(tensor.dim_names, tensor.dim_names + dims.size());
  if (tensor.scale_count > 0) {
    info.quantization = Quantization{{tensor.scales, tensor.scales + tensor.scale_count},
                                     {tensor.zero_points, tensor.zero_points + tensor.scale_count},
                                     tensor.quantized_axis};
  }
  return info;
}

std::vector<NndynoPair> pairs_of(const Settings& settings) {
  std::vector<NndynoPair> pairs;
  for (const auto& [key, value] : settings) pairs.push_back({key.c_str(), value.c_str()});
  return pairs;
}

Settings settings_of(const NndynoPair* pairs, std::size_t count) {
  Settings settings;
  for (const NndynoPair& pair : std::span(pairs, count)) settings[pair.key] = text_or_empty(pair.value);
  return settings;
}

RuntimeInfo from_c(const NndynoDescription& description) {
  const auto can = [&](std::uint64_t capability) { return (description.capabilities & capability) != 0; };
  return {.name = text_or_empty(description.name),
          .version = text_or_empty(description.version),
          .formats = split(text_or_empty(description.formats), ','),
          .accelerators = choices_of(description.accelerators, description.accelerator_count),
          .options = choices_of(description.options, description.option_count),
          .capabilities = {.fixes_shapes = can(NNDYNO_CAN_FIX_SHAPES),
                           .cache = can(NNDYNO_CAN_CACHE),
                           .profile = can(NNDYNO_CAN_PROFILE),
                           .intermediates = can(NNDYNO_CAN_OBSERVE),
                           .share = can(NNDYNO_CAN_SHARE),
                           .hold = can(NNDYNO_CAN_HOLD)},
          .tunables = tunables_of(description)};
}

InForce from_c(const NndynoInForce& in_force) {
  const bool known = in_force.delegation >= 0 && in_force.delegation <= NNDYNO_DELEGATED_ALL;
  return {.accelerator = text_or_empty(in_force.accelerator),
          .precision = text_or_empty(in_force.precision),
          .delegation = known ? static_cast<Delegation>(in_force.delegation) : Delegation::unknown,
          .operators = if_known(in_force.operators),
          .delegated_operators = if_known(in_force.delegated_operators),
          .left_behind = {in_force.left_behind, in_force.left_behind + in_force.left_behind_count},
          .run_consumes_inputs = in_force.run_consumes_inputs != 0,
          .settings = settings_of(in_force.settings, in_force.setting_count),
          .code = in_force.code != nullptr ? std::optional<std::string>(in_force.code) : std::nullopt,
          .streams = in_force.streams > 0
                         ? std::optional(RequestStreams{in_force.streams, text_or_empty(in_force.streams_option)})
                         : std::nullopt};
}

OperatorTime from_c(const NndynoOperatorTime& time) {
  return {.name = text_or_empty(time.name),
          .type = text_or_empty(time.type),
          .ran_on = text_or_empty(time.ran_on),
          .run = time.run,
          .start_ns = time.start_ns < 0 ? std::nullopt : std::optional(Duration(time.start_ns)),
          .duration_ns = Duration(time.duration_ns)};
}

void send(const NndynoSink& sink, const RuntimeInfo& info) {
  const std::string formats = join(info.formats, ",");
  const auto accelerators = pairs_of(info.accelerators);
  const auto options = pairs_of(info.options);
  const Capabilities& can = info.capabilities;
  const int capabilities = (can.fixes_shapes ? NNDYNO_CAN_FIX_SHAPES : 0) | (can.cache ? NNDYNO_CAN_CACHE : 0) |
                           (can.profile ? NNDYNO_CAN_PROFILE : 0) | (can.intermediates ? NNDYNO_CAN_OBSERVE : 0) |
                           (can.share ? NNDYNO_CAN_SHARE : 0) | (can.hold ? NNDYNO_CAN_HOLD : 0);
  std::vector<NndynoTunable> tunables(info.tunables.size());
  std::vector<const NndynoTunable*> pointers(tunables.size());
  for (std::size_t i = 0; i < tunables.size(); ++i) pointers[i] = &(tunables[i] = c_view(info.tunables[i]));
  const NndynoDescription description{.struct_size = sizeof description,
                                      .name = info.name.c_str(),
                                      .version = info.version.c_str(),
                                      .formats = formats.c_str(),
                                      .accelerators = accelerators.data(),
                                      .accelerator_count = accelerators.size(),
                                      .options = options.data(),
                                      .option_count = options.size(),
                                      .capabilities = static_cast<std::uint64_t>(capabilities),
                                      .tunables = pointers.data(),
                                      .tunable_count = pointers.size()};
  sink.description(sink.context, &description);
}

void send(const NndynoSink& sink, const InForce& in_force) {
  const auto left_behind = c_strings(in_force.left_behind);
  const auto settings = pairs_of(in_force.settings);
  const NndynoInForce sent{.struct_size = sizeof sent,
                           .accelerator = in_force.accelerator.c_str(),
                           .precision = in_force.precision.c_str(),
                           .delegation = static_cast<NndynoDelegation>(in_force.delegation),
                           .run_consumes_inputs = in_force.run_consumes_inputs ? 1 : 0,
                           .operators = in_force.operators.value_or(-1),
                           .delegated_operators = in_force.delegated_operators.value_or(-1),
                           .left_behind = left_behind.data(),
                           .left_behind_count = left_behind.size(),
                           .settings = settings.data(),
                           .setting_count = settings.size(),
                           .code = in_force.code ? in_force.code->c_str() : nullptr,
                           .streams = in_force.streams ? in_force.streams->count : 0,
                           .streams_option = in_force.streams ? in_force.streams->option.c_str() : nullptr};
  sink.in_force(sink.context, &sent);
}

void send(const NndynoSink& sink, const OperatorTime& time) {
  const NndynoOperatorTime sent{.struct_size = sizeof sent,
                                .name = time.name.c_str(),
                                .type = time.type.c_str(),
                                .ran_on = time.ran_on.c_str(),
                                .run = time.run,
                                .start_ns = time.start_ns ? time.start_ns->count() : -1,
                                .duration_ns = time.duration_ns.count()};
  sink.operator_time(sink.context, &sent);
}

void send(const NndynoSink& sink, const TensorInfo& info, ByteView data) {
  sink.tensor(sink.context, TensorView(info, data).get());
}

}  // namespace nndyno::adapter
