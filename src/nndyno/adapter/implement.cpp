#include "nndyno/adapter/implement.h"

#include "nndyno/core/text.h"

namespace nndyno::adapter {
namespace {

OpenRuntime open_runtime = nullptr;

Runtime& self(NndynoRuntime* runtime) { return *reinterpret_cast<Runtime*>(runtime); }
Model& self(NndynoModel* model) { return *reinterpret_cast<Model*>(model); }
NndynoModel* handle(std::unique_ptr<Model> model) { return reinterpret_cast<NndynoModel*>(model.release()); }

template <class Body>
NndynoStatus guarded(const NndynoSink* sink, Body body) noexcept {
  try {
    body();
    return NNDYNO_OK;
  } catch (const Error& error) {
    const auto code = error.runtime_code();
    sink->error(sink->context, error.what(), code ? &*code : nullptr);
    if (error.kind() == ErrorKind::bad_input) return NNDYNO_BAD_INPUT;
    return error.kind() == ErrorKind::unsupported ? NNDYNO_UNSUPPORTED : NNDYNO_FAILED;
  } catch (const std::exception& error) {
    sink->error(sink->context, error.what(), nullptr);
    return NNDYNO_FAILED;
  }
}

template <class Items>
void send_each(const NndynoSink* sink, const Items& items) {
  for (const auto& item : items) send(*sink, item);
}

LoadRequest request_of(const NndynoLoad& load) {
  return {.path = load.path,
          .bytes = {static_cast<const std::byte*>(load.bytes), load.size},
          .format = load.format,
          .accelerator = load.accelerator,
          .threads = load.threads,
          .fp16 = load.fp16 != 0,
          .mmap = load.mmap != 0,
          .options = settings_of(load.options, load.option_count),
          .fp32 = load.fp32 != 0};
}

CompileRequest request_of(const NndynoCompile& compile) {
  CompileRequest request{.profile = compile.profile != 0, .observe = compile.observe != 0};
  for (const NndynoTensor* input : std::span(compile.inputs, compile.input_count))
    request.inputs.push_back(info_of(*input));
  if (compile.cache_dir != nullptr) request.cache_dir = compile.cache_dir;
  return request;
}

std::vector<Feedback> feedback_of(std::span<const NndynoFeedback* const> given) {
  std::vector<Feedback> all;
  for (const NndynoFeedback* each : given) {
    const NndynoFeedback whole = widened(each);
    all.push_back({whole.output, info_of(widened(whole.input)), whole.in_place != 0, whole.keeping});
  }
  return all;
}

constexpr NndynoAdapter kTable{
    .struct_size = sizeof(NndynoAdapter),
    .version = NNDYNO_ADAPTER_VERSION,
    .open =
        [](const char* location, NndynoRuntime** runtime, const NndynoSink* sink) {
          return guarded(sink, [&] { *runtime = reinterpret_cast<NndynoRuntime*>(open_runtime(location).release()); });
        },
    .close = [](NndynoRuntime* runtime) { delete &self(runtime); },
    .describe = [](NndynoRuntime* runtime,
                   const NndynoSink* sink) { return guarded(sink, [&] { send(*sink, self(runtime).describe()); }); },
    .load =
        [](NndynoRuntime* runtime, const NndynoLoad* load, NndynoModel** model, const NndynoSink* sink) {
          return guarded(sink, [&] { *model = handle(self(runtime).load(request_of(widened(load)))); });
        },
    .compile =
        [](NndynoModel* model, const NndynoCompile* compile, const NndynoSink* sink) {
          return guarded(sink, [&] { self(model).compile(request_of(widened(compile))); });
        },
    .unload = [](NndynoModel* model) { delete &self(model); },
    .in_force = [](NndynoModel* model,
                   const NndynoSink* sink) { return guarded(sink, [&] { send(*sink, self(model).in_force()); }); },
    .list_inputs = [](NndynoModel* model,
                      const NndynoSink* sink) { return guarded(sink, [&] { send_each(sink, self(model).inputs()); }); },
    .list_outputs =
        [](NndynoModel* model, const NndynoSink* sink) {
          return guarded(sink, [&] { send_each(sink, self(model).outputs()); });
        },
    .write_inputs =
        [](NndynoModel* model, const NndynoTensor* const* inputs, std::size_t count, const NndynoSink* sink) {
          return guarded(sink, [&] { self(model).write_inputs({inputs, count}); });
        },
    .run = [](NndynoModel* model, const NndynoSink* sink) { return guarded(sink, [&] { self(model).run(); }); },
    .read_outputs = [](NndynoModel* model,
                       const NndynoSink* sink) { return guarded(sink, [&] { self(model).read_outputs(*sink); }); },
    .reset = [](NndynoModel* model, const NndynoSink* sink) { return guarded(sink, [&] { self(model).reset(); }); },
    .share = [](NndynoModel* model, NndynoModel** other,
                const NndynoSink* sink) { return guarded(sink, [&] { *other = handle(self(model).share()); }); },
    .take_profile =
        [](NndynoModel* model, const NndynoSink* sink) {
          return guarded(sink, [&] { send_each(sink, self(model).take_profile()); });
        },
    .read_intermediates =
        [](NndynoModel* model, const NndynoSink* sink) {
          return guarded(sink, [&] { self(model).read_intermediates(*sink); });
        },
    .feed_back =
        [](NndynoModel* model, const NndynoFeedback* const* feedback, std::size_t count, NndynoModel** looped,
           const NndynoSink* sink) {
          return guarded(sink, [&] { *looped = handle(self(model).feed_back(feedback_of({feedback, count}))); });
        },
    .choose_method = [](NndynoModel* model, const char* name,
                        const NndynoSink* sink) { return guarded(sink, [&] { self(model).choose_method(name); }); },
    .hold =
        [](NndynoModel* model, const NndynoTensor* input, NndynoModel* from, const char* output,
           const NndynoSink* sink) {
          return guarded(sink, [&] { self(model).hold(widened(input), reinterpret_cast<Model*>(from), output); });
        },
};

template <class Parse>
auto parsed(const LoadRequest& request, const std::string& key, Parse parse, const std::string& expected) {
  const auto text = request.text(key);
  const auto value = text ? parse(*text) : std::nullopt;
  if (text && !value) throw bad_input("option " + key + " takes " + expected + ", not '" + *text + "'");
  return value;
}

Error lacks(const std::string& what) { return {ErrorKind::unsupported, "this runtime cannot " + what}; }

}  // namespace

std::optional<std::string> LoadRequest::text(const std::string& key) const {
  const auto found = options.find(key);
  return found == options.end() ? std::nullopt : std::optional(found->second);
}

std::optional<bool> LoadRequest::flag(const std::string& key) const {
  return parsed(*this, key, parse_bool, "true or false");
}

std::optional<std::int64_t> LoadRequest::integer(const std::string& key) const {
  return parsed(*this, key, parse_integer, "a whole number");
}

std::optional<std::string> LoadRequest::one_of(const std::string& key, const std::vector<std::string>& values) const {
  auto value = text(key);
  if (value && std::ranges::find(values, *value) == values.end()) {
    throw bad_input(unknown_name("value of " + key, *value, values));
  }
  return value;
}

Settings LoadRequest::under(std::string_view prefix) const {
  Settings found;
  for (const auto& [key, value] : options) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
  }
  return found;
}

std::unique_ptr<Model> Model::share() { throw lacks("share a compiled model between threads"); }
std::vector<OperatorTime> Model::take_profile() { throw lacks("time its operators"); }
void Model::read_intermediates(const NndynoSink& /*sink*/) { throw lacks("show intermediate tensors"); }
std::unique_ptr<Model> Model::feed_back(const std::vector<Feedback>& /*feedback*/) {
  throw lacks("feed a model's cache back to it");
}
void Model::choose_method(const std::string& /*name*/) { throw lacks("run several signatures of one model"); }
void Model::hold(const NndynoTensor& /*input*/, Model* /*from*/, const std::string& /*output*/) {
  throw lacks("hold an input from run to run");
}

const NndynoAdapter* function_table(OpenRuntime open) {
  open_runtime = open;
  return &kTable;
}

}  // namespace nndyno::adapter
