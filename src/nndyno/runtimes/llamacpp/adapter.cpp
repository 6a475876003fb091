// llama.cpp. Its structs change from build to build, so this is compiled against the user's own. It therefore stands
// alone, on adapter.h, os/names.h and the standard library.
#include "nndyno/adapter/adapter.h"

#include <ggml-backend.h>
#include <llama.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "nndyno/os/names.h"

namespace {

struct Failure : std::runtime_error {
  Failure(NndynoStatus kind, const std::string& message) : std::runtime_error(message), status(kind) {}
  NndynoStatus status;
};

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using Settings = std::map<std::string, std::string>;

// What llama.cpp has logged on this thread during the present call.
thread_local std::string logged;
thread_local std::string logged_errors;

void keep_log(ggml_log_level level, const char* text, void* /*context*/) {
  if (logged.size() < 1 << 20) (level == GGML_LOG_LEVEL_ERROR ? logged_errors : logged) += text;
}

Failure failure(NndynoStatus status, const std::string& what) {
  std::string reason = logged_errors.substr(0, logged_errors.find_last_not_of('\n') + 1);
  std::ranges::replace(reason, '\n', ' ');
  return {status, what + (reason.empty() ? "" : ": " + reason)};
}

std::string lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::vector<NndynoPair> pairs_of(const Settings& settings) {
  std::vector<NndynoPair> pairs;
  for (const auto& [key, value] : settings) pairs.push_back({key.c_str(), value.c_str()});
  return pairs;
}

void send(const NndynoSink* sink, const char* name, NndynoDType type, std::vector<std::int64_t> dims,
          std::span<const std::byte> data = {}) {
  NndynoTensor tensor{};
  tensor.struct_size = sizeof tensor;
  tensor.name = name;
  tensor.dtype = type;
  tensor.rank = static_cast<std::int32_t>(dims.size());
  tensor.dims = dims.data();
  tensor.data = data.data();
  tensor.data_size = data.size();
  sink->tensor(sink->context, &tensor);
}

std::vector<std::int32_t> integers_in(const NndynoTensor& tensor) {
  if (tensor.dtype != NNDYNO_INT32) throw Failure(NNDYNO_BAD_INPUT, "llama.cpp's inputs are int32");
  std::vector<std::int32_t> integers(tensor.data_size / sizeof(std::int32_t));
  std::copy_n(static_cast<const char*>(tensor.data), std::span(integers).size_bytes(),
              reinterpret_cast<char*>(integers.data()));
  return integers;
}

ggml_backend_dev_t cpu_device() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

// The CPU's back end may be a module that is loaded late, so its functions are looked up.
template <class Function>
Function* cpu_function(const char* name) {
  return reinterpret_cast<Function*>(
      ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu_device()), name));
}

std::map<std::string, ggml_backend_dev_t> gpus() {
  std::map<std::string, ggml_backend_dev_t> found;
  for (std::size_t i = 0; i < ggml_backend_dev_count(); ++i) {
    ggml_backend_dev_t device = ggml_backend_dev_get(i);
    const auto type = ggml_backend_dev_type(device);
    if (type != GGML_BACKEND_DEVICE_TYPE_CPU && type != GGML_BACKEND_DEVICE_TYPE_ACCEL)
      found[lowercase(ggml_backend_dev_name(device))] = device;
  }
  return found;
}

// The vector instructions that this CPU has, and the library was built without.
std::string unused_instructions() {
  auto* const list = cpu_function<ggml_backend_feature*(ggml_backend_reg_t)>("ggml_backend_get_features");
  if (list == nullptr) return "";
  std::set<std::string> built;
  for (const auto* each = list(ggml_backend_dev_backend_reg(cpu_device())); each->name != nullptr; ++each)
    built.insert(each->name);
  std::set<std::string> present;
  std::ifstream cpuinfo(nndyno::kCpuInfoFile);
  for (std::string word; cpuinfo >> word;) present.insert(word);
  std::string unused;
  for (const auto& [flag, feature] : {std::pair{"avx", "AVX"},
                                      {"avx2", "AVX2"},
                                      {"fma", "FMA"},
                                      {"f16c", "F16C"},
                                      {"avx512f", "AVX512"},
                                      {"asimddp", "DOTPROD"},
                                      {"i8mm", "MATMUL_INT8"}}) {
    if (present.contains(flag) && !built.contains(feature))
      unused += (unused.empty() ? "" : ", ") + std::string(feature);
  }
  return unused;
}

// The sum of the sizes that follow these words in the log, which gives them in MiB.
double logged_bytes(const std::string& words) {
  double bytes = 0;
  for (auto at = logged.find(words); at != std::string::npos; at = logged.find(words, at + 1))
    bytes += std::strtod(logged.c_str() + at + words.size(), nullptr) * (1 << 20);
  return bytes;
}

// Absent if the log does not say what llama.cpp chose. Its words differ from build to build.
std::optional<bool> has_flash_attention(llama_flash_attn_type asked) {
  const auto says = [](auto... words) { return ((logged.find(words) != std::string::npos) || ...); };
  if (asked == LLAMA_FLASH_ATTN_TYPE_DISABLED ||
      says("Flash Attention not supported", "Flash Attention was auto, set to disabled", "- forcing off"))
    return false;
  if (asked == LLAMA_FLASH_ATTN_TYPE_ENABLED ||
      says("Flash Attention enabled", "Flash Attention was auto, set to enabled", "enabling flash_attn"))
    return true;
  return std::nullopt;
}

// These two are templates so that only the form that this build has is compiled. The first returns its line of code.
template <class Loading>
std::string choose_mapping(Loading& loading, bool mapped) {
  if constexpr (requires { loading.load_mode; }) {
    using Mode = decltype(loading.load_mode);
    if (mapped) return "";  // by default it maps what the device can use so
    loading.load_mode = Mode::LLAMA_LOAD_MODE_NONE;
    return "loading.load_mode = LLAMA_LOAD_MODE_NONE;\n";
  } else {
    loading.use_mmap = mapped;
    return mapped ? "" : "loading.use_mmap = false;\n";
  }
}

struct Decoding {
  template <class ProcessType>
  operator ProcessType() const {  // NOLINT(google-explicit-constructor): an older build has no such type to name
    return ProcessType::LLAMA_PROCESS_TYPE_DECODE;
  }
};

template <class Context, class Token>
int decode(Context* context, std::span<Token> tokens, llama_pos start, std::span<std::int8_t> wanted) {
  if constexpr (requires { llama_batch_ext_init(context); }) {
    auto* const batch = llama_batch_ext_init(context);
    for (llama_pos i = 0, position = start; i < std::ssize(tokens); ++i, ++position) {
      llama_batch_ext_add_token(batch, 0, tokens[i]);
      llama_batch_ext_set_pos(batch, i, &position);
      llama_batch_ext_set_output_logits(batch, i, wanted[i] != 0);
    }
    const int code = llama_process(context, Decoding(), batch);
    llama_batch_ext_free(batch);
    return code;
  } else {
    auto batch = llama_batch_get_one(tokens.data(), static_cast<std::int32_t>(tokens.size()));
    batch.logits = wanted.data();
    return llama_decode(context, batch);
  }
}

class Options {
 public:
  explicit Options(const NndynoLoad& load) {
    for (const NndynoPair& pair : std::span(load.options, load.option_count)) given_[pair.key] = pair.value;
  }

  // The first is the default.
  std::string one_of(const std::string& key, std::initializer_list<std::string> values) const {
    if (!given_.contains(key)) return *values.begin();
    std::string all;
    for (const std::string& value : values) {
      if (value == given_.at(key)) return value;
      all += (all.empty() ? "" : ", ") + value;
    }
    throw Failure(NNDYNO_BAD_INPUT, "option " + key + " takes one of " + all + ", not '" + given_.at(key) + "'");
  }

  int count(const std::string& key, int otherwise) const {
    if (!given_.contains(key)) return otherwise;
    const std::string& text = given_.at(key);
    if (text.empty() || text.size() > 6 || text.find_first_not_of("0123456789") != std::string::npos ||
        std::stoi(text) == 0)
      throw Failure(NNDYNO_BAD_INPUT, "option " + key + " takes a whole number above 0, not '" + text + "'");
    return std::stoi(text);
  }

 private:
  Settings given_;
};

using Inputs = std::span<const NndynoTensor* const>;

}  // namespace

// One of the file's three methods.
struct NndynoModel {
  virtual ~NndynoModel() = default;

  virtual void compile(const NndynoCompile& /*request*/) {}
  virtual void describe(NndynoInForce& /*in_force*/, Settings& /*settings*/) {}
  virtual std::string code() const { return ""; }
  virtual void list_inputs(const NndynoSink* sink) = 0;
  virtual void list_outputs(const NndynoSink* sink) = 0;
  virtual void write_inputs(Inputs inputs) = 0;
  virtual void run() = 0;
  virtual void read_outputs(const NndynoSink* sink) = 0;
  virtual void reset() {}

  void load(const char* path, const llama_model_params& parameters) {
    model.reset(llama_model_load_from_file(path, parameters));
    if (!model) throw failure(NNDYNO_BAD_INPUT, "llama.cpp cannot load it");
    vocabulary = llama_model_get_vocab(model.get());
  }

  std::vector<llama_token> tokens_in(const NndynoTensor& tensor) const {
    std::vector<llama_token> tokens = integers_in(tensor);
    for (const llama_token token : tokens) {
      if (token < 0 || token >= llama_vocab_n_tokens(vocabulary))
        throw Failure(NNDYNO_BAD_INPUT, "there is no token " + std::to_string(token) + " in its vocabulary");
    }
    return tokens;
  }

  Owned<llama_model> model{nullptr, llama_model_free};
  const llama_vocab* vocabulary = nullptr;
};

namespace {

class Decode final : public NndynoModel {
 public:
  Decode(const NndynoLoad& request, const Options& options) : parameters_(llama_context_default_params()) {
    std::array<ggml_backend_dev_t, 2> devices{};
    accelerator_ = *request.accelerator == '\0' ? "cpu" : lowercase(request.accelerator);
    const bool on_gpu = accelerator_ != "cpu";
    if (on_gpu && !gpus().contains(accelerator_)) {
      std::string names = "cpu";
      for (const auto& [name, device] : gpus()) names += ", " + name;
      throw Failure(NNDYNO_UNSUPPORTED, "llama.cpp here has no " + accelerator_ + " accelerator; it has: " + names);
    }
    if (on_gpu) devices[0] = gpus().at(accelerator_);
    llama_model_params loading = llama_model_default_params();
    loading.devices = devices.data();
    loading.n_gpu_layers = on_gpu ? 999 : 0;
    mapping_code_ = choose_mapping(loading, request.mmap != 0);
    load(request.path, loading);

    // Flash attention takes its keys and values as float16.
    const bool fp32 = request.fp32 != 0;
    const std::string attention =
        options.one_of("flash_attention", {fp32 ? "off" : "auto", "on", fp32 ? "auto" : "off"});
    parameters_.flash_attn_type = attention == "auto" ? LLAMA_FLASH_ATTN_TYPE_AUTO
                                  : attention == "on" ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                                                      : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    const std::string cache =
        options.one_of("cache_type", {fp32 ? "f32" : "f16", fp32 ? "f16" : "f32", "bf16", "q8_0", "q4_0"});
    for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_F32, GGML_TYPE_BF16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0}) {
      if (cache == ggml_type_name(type)) parameters_.type_k = parameters_.type_v = type;
    }
    parameters_.n_ubatch = options.count("batch", static_cast<int>(parameters_.n_ubatch));
    // The library's default is true, but its programs keep only the window.
    parameters_.swa_full = options.one_of("swa_full", {"false", "true"}) == "true";
    parameters_.n_threads = parameters_.n_threads_batch = request.threads;
    parameters_.op_offload = parameters_.offload_kqv = on_gpu;
  }

  // The longest run that it is compiled for is the cache's capacity.
  void compile(const NndynoCompile& request) override {
    constexpr std::int64_t kUsualCapacity = 4096;
    std::int64_t capacity = std::min<std::int64_t>(llama_model_n_ctx_train(model.get()), kUsualCapacity);
    if (request.input_count > 0 && request.inputs[0]->rank == 2) capacity = request.inputs[0]->dims[1];
    parameters_.n_ctx = static_cast<std::uint32_t>(capacity);
    parameters_.n_batch = std::max(parameters_.n_ctx, parameters_.n_batch);
    context_.reset(llama_init_from_model(model.get(), parameters_));
    if (!context_) throw failure(NNDYNO_FAILED, "llama.cpp cannot make a context");
    cache_bytes_ = logged_bytes("KV buffer size =") + logged_bytes("RS buffer size =");
    flash_ = has_flash_attention(parameters_.flash_attn_type);
    // Without a pool, a build that lacks OpenMP starts its threads anew for each token.
    ggml_threadpool_params pool = ggml_threadpool_params_default(parameters_.n_threads);
    pool_ = {cpu_function<ggml_threadpool*(ggml_threadpool_params*)>("ggml_threadpool_new")(&pool),
             cpu_function<void(ggml_threadpool*)>("ggml_threadpool_free")};
    llama_attach_threadpool(context_.get(), pool_.get(), nullptr);
  }

  void describe(NndynoInForce& in_force, Settings& settings) override {
    in_force.accelerator = accelerator_.c_str();
    if (accelerator_ == "cpu") in_force.precision = "float32";
    settings = {{"threads", std::to_string(llama_n_threads(context_.get()))},
                {"capacity", std::to_string(llama_n_ctx(context_.get()))},
                {"batch", std::to_string(llama_n_ubatch(context_.get()))},
                {"cache_type", ggml_type_name(parameters_.type_k)},
                {"flash_attention", !flash_   ? "unknown"
                                    : *flash_ ? "on"
                                              : "off"},
                {"own_threads", std::to_string(llama_context_default_params().n_threads)},
                {"quantized_products", "as_the_file_asks"}};
    if (llama_model_n_swa(model.get()) > 0) settings["swa_full"] = parameters_.swa_full ? "true" : "false";
    if (cache_bytes_ > 0) settings["kv_cache_bytes"] = std::to_string(static_cast<std::int64_t>(cache_bytes_));
    const std::int64_t window = llama_model_n_swa(model.get());
    if (llama_model_is_recurrent(model.get()) || llama_model_is_hybrid(model.get()) ||
        (!parameters_.swa_full && window > 0 && window < std::int64_t{llama_n_ctx(context_.get())}))
      settings["cache_overwrites"] = "true";
    if (const std::string unused = unused_instructions(); !unused.empty() && accelerator_ == "cpu")
      settings["unused_instructions"] = unused;
  }

  std::string code() const override {
    const auto uppercase = [](std::string text) {
      for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
      return text;
    };
    const bool on_gpu = accelerator_ != "cpu";
    std::ostringstream code;
    code << std::boolalpha
         << "llama_model_params loading = llama_model_default_params();\nggml_backend_dev_t devices[] = {";
    if (on_gpu) code << "ggml_backend_dev_by_name(\"" << accelerator_ << "\"), ";
    code << "NULL};\nloading.devices = devices;\n"
         << "loading.n_gpu_layers = " << (on_gpu ? 999 : 0) << ";\n"
         << mapping_code_ << "llama_context_params settings = llama_context_default_params();\n"
         << "settings.n_threads = settings.n_threads_batch = " << parameters_.n_threads << ";\n"
         << "settings.n_ubatch = " << parameters_.n_ubatch << ";\n"
         << "settings.swa_full = " << parameters_.swa_full << ";\n"
         << "settings.type_k = settings.type_v = GGML_TYPE_" << uppercase(ggml_type_name(parameters_.type_k)) << ";\n"
         << "settings.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_"
         << (!flash_   ? "AUTO"
             : *flash_ ? "ENABLED"
                       : "DISABLED")
         << ";\n"
         << "struct llama_context* context = llama_init_from_model(llama_model_load_from_file(path, loading), "
            "settings);";
    return code.str();
  }

  void list_inputs(const NndynoSink* sink) override {
    send(sink, "tokens", NNDYNO_INT32, {1, -1});
    send(sink, "input_pos", NNDYNO_INT32, {1});
    send(sink, "logits_to_keep", NNDYNO_INT32, {1});
  }

  void list_outputs(const NndynoSink* sink) override {
    send(sink, "logits", NNDYNO_FLOAT32, {1, -1, llama_vocab_n_tokens(vocabulary)});
  }

  void write_inputs(Inputs inputs) override {
    if (inputs.size() != 3) throw Failure(NNDYNO_BAD_INPUT, "the model takes 3 inputs");
    tokens_ = tokens_in(*inputs[0]);
    const std::int32_t start = integers_in(*inputs[1]).at(0);
    const std::int32_t keep = integers_in(*inputs[2]).at(0);
    const auto count = static_cast<std::int32_t>(tokens_.size());
    if (count == 0 || start < 0 || start > cached() || start + count > std::int64_t{llama_n_ctx(context_.get())}) {
      throw Failure(NNDYNO_BAD_INPUT, std::to_string(count) + " tokens at input_pos " + std::to_string(start) +
                                          " do not follow the " + std::to_string(cached()) +
                                          " in the cache, or do not fit; time it with `nndyno generate`");
    }
    start_ = start;
    rows_ = keep > 0 ? std::min(keep, count) : count;
    wanted_.assign(count - rows_, 0);
    wanted_.resize(count, 1);
  }

  void run() override {
    if (start_ == 0 && cached() > 0) llama_memory_clear(memory(), false);
    if (start_ < cached() && !llama_memory_seq_rm(memory(), 0, start_, -1))
      throw Failure(NNDYNO_UNSUPPORTED, "its state cannot go back to an earlier token, so it runs only at --depth 0");
    if (const int code = decode(context_.get(), std::span(tokens_), start_, wanted_); code != 0)
      throw failure(NNDYNO_FAILED, "decoding returned " + std::to_string(code));
    llama_synchronize(context_.get());
  }

  void read_outputs(const NndynoSink* sink) override {
    const float* const logits = llama_get_logits(context_.get());
    if (logits == nullptr) throw failure(NNDYNO_FAILED, "llama.cpp gave no logits");
    const std::int64_t width = llama_vocab_n_tokens(vocabulary);
    send(sink, "logits", NNDYNO_FLOAT32, {1, rows_, width}, std::as_bytes(std::span(logits, rows_ * width)));
  }

  void reset() override { llama_memory_clear(memory(), true); }

 private:
  llama_memory_t memory() const { return llama_get_memory(context_.get()); }
  llama_pos cached() const { return llama_memory_seq_pos_max(memory(), 0) + 1; }

  std::string accelerator_;
  llama_context_params parameters_;
  Owned<ggml_threadpool> pool_{nullptr, nullptr};
  Owned<llama_context> context_{nullptr, llama_free};
  double cache_bytes_ = 0;
  std::optional<bool> flash_;
  std::string mapping_code_;
  std::vector<llama_token> tokens_;
  std::vector<std::int8_t> wanted_;  // whether each token's logits are
  llama_pos start_ = 0;
  std::int64_t rows_ = 0;
};

// Text to tokens, or the other way, by the file's own tokeniser.
class Translate final : public NndynoModel {
 public:
  Translate(const NndynoLoad& request, bool to_tokens) : to_tokens_(to_tokens) {
    llama_model_params loading = llama_model_default_params();
    loading.vocab_only = true;
    load(request.path, loading);
    if (llama_vocab_type(vocabulary) == LLAMA_VOCAB_TYPE_NONE) throw Failure(NNDYNO_BAD_INPUT, "it holds no tokeniser");
  }

  void list_inputs(const NndynoSink* sink) override { list(sink, !to_tokens_); }
  void list_outputs(const NndynoSink* sink) override { list(sink, to_tokens_); }

  void write_inputs(Inputs inputs) override {
    if (inputs.size() != 1) throw Failure(NNDYNO_BAD_INPUT, "the method takes 1 input");
    if (!to_tokens_) {
      tokens_ = tokens_in(*inputs[0]);
    } else if (inputs[0]->dtype == NNDYNO_STRING && inputs[0]->data_size >= kLengthBytes) {
      text_.assign(static_cast<const char*>(inputs[0]->data) + kLengthBytes, inputs[0]->data_size - kLengthBytes);
    } else {
      throw Failure(NNDYNO_BAD_INPUT, "the method takes one string");
    }
  }

  // Each call answers too little room with the negative of what it needs.
  void run() override {
    if (to_tokens_) {
      const auto tokenize = [&] {
        return llama_tokenize(vocabulary, text_.data(), static_cast<std::int32_t>(text_.size()), tokens_.data(),
                              static_cast<std::int32_t>(tokens_.size()), true, true);
      };
      tokens_.resize(text_.size() + 8);
      const std::int32_t count = tokenize();
      tokens_.resize(std::abs(count));
      if (count < 0) tokenize();
      return;
    }
    text_.clear();
    for (const llama_token token : tokens_) {
      std::string piece(std::abs(llama_token_to_piece(vocabulary, token, nullptr, 0, 0, true)), '\0');
      llama_token_to_piece(vocabulary, token, piece.data(), static_cast<std::int32_t>(piece.size()), 0, true);
      text_ += piece;
    }
  }

  void read_outputs(const NndynoSink* sink) override {
    if (to_tokens_) return send(sink, "tokens", NNDYNO_INT32, {std::ssize(tokens_)}, std::as_bytes(std::span(tokens_)));
    const auto length = static_cast<std::uint32_t>(text_.size());
    const std::string packed = std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + text_;
    send(sink, "text", NNDYNO_STRING, {1}, std::as_bytes(std::span(packed)));
  }

 private:
  static constexpr std::size_t kLengthBytes = sizeof(std::uint32_t);

  static void list(const NndynoSink* sink, bool tokens) {
    send(sink, tokens ? "tokens" : "text", tokens ? NNDYNO_INT32 : NNDYNO_STRING, {tokens ? -1 : 1});
  }

  bool to_tokens_;
  std::string text_;
  std::vector<llama_token> tokens_;
};

template <class Body>
NndynoStatus guarded(const NndynoSink* sink, Body body) noexcept {
  try {
    logged.clear();
    logged_errors.clear();
    body();
    return NNDYNO_OK;
  } catch (const Failure& error) {
    sink->error(sink->context, error.what(), nullptr);
    return error.status;
  } catch (const std::exception& error) {
    sink->error(sink->context, error.what(), nullptr);
    return NNDYNO_FAILED;
  }
}

// A build whose back ends are modules keeps them beside its programs or its libraries.
void start_llama(const std::filesystem::path& location) {
  namespace fs = std::filesystem;
  llama_log_set(keep_log, nullptr);
  if (cpu_device() == nullptr) {
    const fs::path folder = fs::is_directory(location) ? location : location.parent_path();
    for (const fs::path& file :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if (!file.filename().string().starts_with("libggml-cpu") || file.extension() != nndyno::kLibrarySuffix) continue;
      ggml_backend_load_all_from_path(file.parent_path().c_str());
      break;
    }
  }
  if (cpu_device() == nullptr) throw failure(NNDYNO_FAILED, "this build of llama.cpp has no back end for the CPU");
  llama_backend_init();
}

void describe_runtime(const NndynoSink* sink) {
  const std::string version = std::string("ggml ") + ggml_version() + " " + ggml_commit();
  Settings devices;
  for (const auto& [name, device] : gpus()) devices[name] = ggml_backend_dev_description(device);
  std::vector<NndynoPair> accelerators = pairs_of(devices);
  accelerators.insert(accelerators.begin(), {"cpu", "the CPU"});
  constexpr std::array<NndynoPair, 5> kOptions{
      {{"flash_attention", "auto (default), on or off"},
       {"cache_type", "f16 (default), f32, bf16, q8_0 or q4_0"},
       {"batch", "the most tokens that are computed at once (default 512)"},
       {"swa_full", "false (default), or true to keep more than a sliding window's tokens"},
       {"method", "decode (default), tokenize or detokenize"}}};
  std::vector<NndynoTunable> tunables;
  const auto add = [&](const char* accelerator, const char* option, const char* value, NndynoAim aim, bool threaded) {
    tunables.push_back({sizeof(NndynoTunable), accelerator, option, value, aim, threaded ? 1 : 0, 0});
  };
  for (const NndynoPair& accelerator : accelerators) {
    add(accelerator.key, nullptr, nullptr, NNDYNO_FOR_SPEED, &accelerator == accelerators.data());
    add(accelerator.key, "flash_attention", "off", NNDYNO_FOR_SPEED, false);
    add(accelerator.key, "fp32", "true", NNDYNO_FOR_ROUGHER_SPEED, false);
    add(accelerator.key, "cache_type", "q8_0", NNDYNO_FOR_ROUGHER_SPEED, false);
    add(accelerator.key, "batch", "64", NNDYNO_FOR_MEMORY, false);
  }
  std::vector<const NndynoTunable*> pointers(tunables.size());
  std::ranges::transform(tunables, pointers.begin(), [](const NndynoTunable& one) { return &one; });
  const NndynoDescription description{sizeof description,    "llama.cpp",         version.c_str(), "gguf",
                                      accelerators.data(),   accelerators.size(), kOptions.data(), kOptions.size(),
                                      NNDYNO_CAN_FIX_SHAPES, pointers.data(),     pointers.size()};
  sink->description(sink->context, &description);
}

NndynoModel* load_model(const NndynoLoad& request) {
  const Options options(request);
  const std::string method = options.one_of("method", {"decode", "tokenize", "detokenize"});
  if (method == "decode") return new Decode(request, options);
  return new Translate(request, method == "tokenize");
}

void send_in_force(NndynoModel& model, const NndynoSink* sink) {
  NndynoInForce in_force{};
  in_force.struct_size = sizeof in_force;
  in_force.accelerator = "cpu";
  in_force.delegation = NNDYNO_DELEGATED_ALL;
  in_force.operators = in_force.delegated_operators = -1;
  Settings settings;
  model.describe(in_force, settings);
  // On a GPU, it may leave operators to the CPU without a word.
  if (std::strcmp(in_force.accelerator, "cpu") != 0) in_force.delegation = NNDYNO_DELEGATION_UNKNOWN;
  const std::vector<NndynoPair> pairs = pairs_of(settings);
  in_force.settings = pairs.data();
  in_force.setting_count = pairs.size();
  const std::string code = model.code();
  if (!code.empty()) in_force.code = code.c_str();
  sink->in_force(sink->context, &in_force);
}

template <void (NndynoModel::*Method)(const NndynoSink*)>
NndynoStatus sending(NndynoModel* model, const NndynoSink* sink) {
  return guarded(sink, [&] { (model->*Method)(sink); });
}

template <void (NndynoModel::*Method)()>
NndynoStatus doing(NndynoModel* model, const NndynoSink* sink) {
  return guarded(sink, [&] { (model->*Method)(); });
}

constexpr NndynoAdapter kAdapter{
    .struct_size = sizeof(NndynoAdapter),
    .version = NNDYNO_ADAPTER_VERSION,
    .open = [](const char* location, NndynoRuntime** /*runtime*/,
               const NndynoSink* sink) { return guarded(sink, [&] { start_llama(location); }); },
    .close = [](NndynoRuntime* /*runtime*/) {},
    .describe = [](NndynoRuntime* /*runtime*/,
                   const NndynoSink* sink) { return guarded(sink, [&] { describe_runtime(sink); }); },
    .load = [](NndynoRuntime* /*runtime*/, const NndynoLoad* request, NndynoModel** model,
               const NndynoSink* sink) { return guarded(sink, [&] { *model = load_model(*request); }); },
    .compile = [](NndynoModel* model, const NndynoCompile* request,
                  const NndynoSink* sink) { return guarded(sink, [&] { model->compile(*request); }); },
    .unload = [](NndynoModel* model) { delete model; },
    .in_force = [](NndynoModel* model,
                   const NndynoSink* sink) { return guarded(sink, [&] { send_in_force(*model, sink); }); },
    .list_inputs = sending<&NndynoModel::list_inputs>,
    .list_outputs = sending<&NndynoModel::list_outputs>,
    .write_inputs = [](NndynoModel* model, const NndynoTensor* const* inputs, std::size_t count,
                       const NndynoSink* sink) { return guarded(sink, [&] { model->write_inputs({inputs, count}); }); },
    .run = doing<&NndynoModel::run>,
    .read_outputs = sending<&NndynoModel::read_outputs>,
    .reset = doing<&NndynoModel::reset>};

}  // namespace

const NndynoAdapter* nndyno_adapter(void) { return &kAdapter; }
