#include "nndyno/worker/loaded.h"

#include "nndyno/os/libraries.h"

namespace nndyno::worker {
namespace {

using adapter::from_c;
using adapter::widened;

Inbox& inbox_of(void* context) { return *static_cast<Inbox*>(context); }

void receive_tensor(void* context, const NndynoTensor* sent) {
  Inbox& inbox = inbox_of(context);
  ++inbox.sent_count;
  auto& [first, enough_bytes] = inbox.wanted;
  if (first > 0) {
    --first;
    return;
  }
  if (enough_bytes == 0) return;
  if (inbox.reader) {
    enough_bytes = 0;
    return inbox.reader(widened(sent));
  }
  if (inbox.tensor_count == inbox.tensors.size()) inbox.tensors.emplace_back();
  Tensor& tensor = inbox.tensors[inbox.tensor_count++];
  const NndynoTensor whole = widened(sent);
  const ByteView data = adapter::data_of(whole);
  tensor.info = adapter::info_of(whole);
  tensor.data.assign(data.begin(), data.end());
  enough_bytes -= std::min<std::uint64_t>(enough_bytes, data.size());
}

NndynoAdapter table_in(const std::string& path) {
  void* module = load_library(path);
  if (module == nullptr) throw Error(ErrorKind::failed, "cannot load the adapter: " + load_failure());
  const auto entry = reinterpret_cast<decltype(&nndyno_adapter)>(symbol_in(module, "nndyno_adapter"));
  if (entry == nullptr) throw bad_input(path + " is not an adapter: it does not export nndyno_adapter");
  const NndynoAdapter table = widened(entry());
  if (table.version != NNDYNO_ADAPTER_VERSION) {
    throw bad_input(path + " implements version " + std::to_string(table.version) +
                    " of the adapter interface, and this nndyno has version " + std::to_string(NNDYNO_ADAPTER_VERSION));
  }
  if (!table.open || !table.describe || !table.load || !table.compile || !table.unload || !table.in_force ||
      !table.list_inputs || !table.list_outputs || !table.write_inputs || !table.run || !table.read_outputs) {
    throw bad_input(path + " leaves out a function that adapter.h requires");
  }
  return table;
}

}  // namespace

Inbox::Inbox()
    : sink_{.struct_size = sizeof sink_,
            .context = this,
            .error =
                [](void* context, const char* message, const std::int64_t* code) {
                  inbox_of(context).error_ = adapter::text_or_empty(message);
                  inbox_of(context).runtime_code_ = code != nullptr ? std::optional(*code) : std::nullopt;
                },
            .description = [](void* context,
                              const NndynoDescription* sent) { inbox_of(context).description = from_c(widened(sent)); },
            .in_force = [](void* context,
                           const NndynoInForce* sent) { inbox_of(context).in_force = from_c(widened(sent)); },
            .tensor = receive_tensor,
            .operator_time =
                [](void* context, const NndynoOperatorTime* sent) {
                  inbox_of(context).times.push_back(from_c(widened(sent)));
                }} {}

void Inbox::fail(NndynoStatus status) {
  const ErrorKind kind = status == NNDYNO_BAD_INPUT     ? ErrorKind::bad_input
                         : status == NNDYNO_UNSUPPORTED ? ErrorKind::unsupported
                                                        : ErrorKind::failed;
  const std::string message = std::exchange(error_, {});
  throw Error(kind, message.empty() ? "the adapter failed and gave no reason" : message,
              std::exchange(runtime_code_, {}));
}

LoadedRuntime::LoadedRuntime(const std::string& adapter_path, const std::string& location)
    : table_(table_in(adapter_path)) {
  Inbox inbox;
  inbox.check(table_.open(location.c_str(), &handle_, inbox.sink()));
  inbox.check(table_.describe(handle_, inbox.sink()));
  info_ = inbox.description;
  info_.capabilities.hold &= table_.hold != nullptr;
}

LoadedModel::LoadedModel(const LoadedRuntime& runtime, const protocol::ModelLoad& load) : table_(runtime.table_) {
  if (!std::filesystem::is_directory(load.path))
    file_.emplace(load.path, load.mmap ? FileBytes::Access::map : FileBytes::Access::copy);
  const ByteView bytes = file_ ? file_->bytes() : ByteView();
  const auto options = adapter::pairs_of(load.options);
  const NndynoLoad request{.struct_size = sizeof request,
                           .path = load.path.c_str(),
                           .bytes = bytes.data(),
                           .size = bytes.size(),
                           .format = load.format.c_str(),
                           .accelerator = load.accelerator.c_str(),
                           .threads = load.threads,
                           .fp16 = load.fp16 ? 1 : 0,
                           .mmap = load.mmap ? 1 : 0,
                           .options = options.data(),
                           .option_count = options.size(),
                           .fp32 = load.fp32 ? 1 : 0};
  inbox_.check(table_.load(runtime.handle_, &request, &handle_, inbox_.sink()));
}

LoadedModel::LoadedModel(std::unique_ptr<adapter::Model> model, const protocol::PartTimes& parts)
    : table_(*adapter::function_table(nullptr)),
      handle_(reinterpret_cast<NndynoModel*>(model.release())),
      parts_(&parts) {}

LoadedModel::~LoadedModel() { table_.unload(handle_); }

std::unique_ptr<LoadedModel> LoadedModel::share() {
  if (table_.share == nullptr) throw Error(ErrorKind::unsupported, "this adapter cannot share a model");
  NndynoModel* other = nullptr;
  inbox_.check(table_.share(handle_, &other, inbox_.sink()));
  return std::unique_ptr<LoadedModel>(new LoadedModel(table_, other));
}

std::unique_ptr<LoadedModel> LoadedModel::feed_back(const std::vector<adapter::Feedback>& feedback) {
  if (table_.feed_back == nullptr)
    throw Error(ErrorKind::unsupported, "this adapter cannot feed a model's cache back to it");
  std::vector<TensorInfo> inputs(feedback.size());
  std::ranges::transform(feedback, inputs.begin(), &adapter::Feedback::input);
  const adapter::TensorViews views(inputs);
  std::vector<NndynoFeedback> sent(feedback.size());
  std::vector<const NndynoFeedback*> pointers(feedback.size());
  for (std::size_t i = 0; i < feedback.size(); ++i) {
    const adapter::Feedback& each = feedback[i];
    sent[i] = {sizeof(NndynoFeedback), each.output.c_str(), views.data()[i], each.in_place ? 1 : 0, each.keeping};
    pointers[i] = &sent[i];
  }
  NndynoModel* looped = nullptr;
  inbox_.check(table_.feed_back(handle_, pointers.data(), pointers.size(), &looped, inbox_.sink()));
  return std::unique_ptr<LoadedModel>(new LoadedModel(table_, looped));
}

void LoadedModel::choose_method(const std::string& name) {
  if (table_.choose_method == nullptr)
    throw Error(ErrorKind::unsupported, "this adapter cannot run several signatures of one model");
  inbox_.check(table_.choose_method(handle_, name.c_str(), inbox_.sink()));
}

void LoadedModel::hold(const Tensor& input) {
  inbox_.check(table_.hold(handle_, adapter::TensorView(input.info, input.data).get(), nullptr, "", inbox_.sink()));
}

void LoadedModel::hold(const protocol::Carry& carry, LoadedModel& from) {
  const TensorInfo input{carry.input};
  inbox_.check(
      table_.hold(handle_, adapter::TensorView(input).get(), from.handle_, carry.output.c_str(), inbox_.sink()));
}

void LoadedModel::compile(const protocol::Compile& compile) {
  const adapter::TensorViews inputs(compile.inputs);
  const NndynoCompile request{.struct_size = sizeof request,
                              .inputs = inputs.data(),
                              .input_count = inputs.size(),
                              .cache_dir = compile.cache_dir ? compile.cache_dir->c_str() : nullptr,
                              .profile = compile.profile ? 1 : 0,
                              .observe = compile.observe ? 1 : 0};
  inbox_.check(table_.compile(handle_, &request, inbox_.sink()));
}

InForce LoadedModel::in_force() {
  call(table_.in_force);
  return inbox_.in_force;
}

std::vector<TensorInfo> LoadedModel::outputs() {
  std::vector<TensorInfo> listed = infos_of(tensors_from(table_.list_outputs));
  listed_outputs_ = listed.size();
  return listed;
}

const std::vector<Tensor>& LoadedModel::read_outputs(protocol::ReadOutputs wanted) {
  const std::vector<Tensor>& outputs = tensors_from(table_.read_outputs, wanted);
  if (inbox_.sent_count < listed_outputs_) {
    throw Error(ErrorKind::failed, "the adapter sent " + std::to_string(inbox_.sent_count) + " of the " +
                                       std::to_string(listed_outputs_) + " outputs that it listed");
  }
  return outputs;
}

std::vector<Tensor> LoadedModel::take_outputs(std::vector<Tensor> spare) {
  std::swap(spare, inbox_.tensors);
  read_outputs();
  return std::exchange(inbox_.tensors, std::move(spare));
}

void LoadedModel::look_at_output(std::size_t index, std::function<void(const NndynoTensor&)> reader,
                                 std::int64_t last_rows) {
  inbox_.wanted = {index};
  inbox_.want_last_rows(last_rows);
  inbox_.reader = std::move(reader);
  const NndynoStatus status = table_.read_outputs(handle_, inbox_.sink());
  inbox_.reader = nullptr;
  inbox_.want_last_rows(0);
  inbox_.check(status);
}

void LoadedModel::write_inputs(adapter::Inputs inputs, std::span<const protocol::Carry> carry) {
  if (!std::exchange(has_outputs_, false) || carry.empty())
    return inbox_.check(table_.write_inputs(handle_, inputs.data(), inputs.size(), inbox_.sink()));
  const std::vector<Tensor>& outputs = read_outputs();
  std::vector<TensorInfo> infos;
  for (const NndynoTensor* input : inputs) infos.push_back(adapter::info_of(*input));
  std::vector<const NndynoTensor*> all(inputs.begin(), inputs.end());
  std::vector<adapter::TensorView> views;
  views.reserve(carry.size());
  for (const auto& [output, input] : carry) {
    const auto from = find_by_name({output}, infos_of(outputs));
    const auto to = find_by_name({input}, infos);
    if (!from || !to) throw bad_input("the runtime lists no output '" + output + "' or no input '" + input + "'");
    const Tensor& state = outputs[*from];
    if (state.info.dtype != infos[*to].dtype)
      throw bad_input("output '" + output + "' is " + type_text(state.info) + ", which input '" + input + "' is not");
    if (state.data.size() != inputs[*to]->data_size) infos[*to].shape = state.info.shape;
    all[*to] = views.emplace_back(infos[*to], state.data).get();
  }
  inbox_.check(table_.write_inputs(handle_, all.data(), all.size(), inbox_.sink()));
}

void LoadedModel::reset() {
  has_outputs_ = false;
  if (table_.reset != nullptr) call(table_.reset);
}

std::vector<OperatorTime> LoadedModel::take_profile() {
  call(table_.take_profile);
  return std::exchange(inbox_.times, {});
}

void LoadedModel::call(Call function) {
  if (function == nullptr) throw Error(ErrorKind::unsupported, "this adapter lacks that capability");
  inbox_.check(function(handle_, inbox_.sink()));
}

const std::vector<Tensor>& LoadedModel::tensors_from(Call function, protocol::ReadOutputs wanted) {
  inbox_.wanted = wanted;
  inbox_.tensor_count = inbox_.sent_count = 0;
  call(function);
  inbox_.tensors.resize(inbox_.tensor_count);
  return inbox_.tensors;
}

}  // namespace nndyno::worker
