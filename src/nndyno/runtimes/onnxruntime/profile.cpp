#include "nndyno/runtimes/onnxruntime/profile.h"

#include <nlohmann/json.hpp>

#include "nndyno/runtimes/onnxruntime/providers.h"

namespace nndyno::runtimes::ort {

namespace {

// Reads the events one by one. A tree of them all would take longer to build than the runs took.
class TraceReader final : public nlohmann::json::json_sax_t {
 public:
  bool key(string_t& key) override { return key_.swap(key), true; }
  bool start_object(std::size_t /*size*/) override { return ++depth_, true; }
  bool end_object() override {
    if (--depth_ == 0) end_event(std::exchange(event_, {}));
    return true;
  }
  bool string(string_t& text) override {
    if (depth_ == 1 && key_ == "name") event_.name = text;
    if (depth_ == 2 && key_ == "op_name") event_.type = text;
    if (depth_ == 2 && key_ == "provider") event_.ran_on = short_name(text);
    return true;
  }
  bool number_unsigned(number_unsigned_t number) override {
    if (depth_ == 1 && key_ == "ts") event_.start_ns = std::chrono::microseconds(number);
    if (depth_ == 1 && key_ == "dur") event_.duration_ns = std::chrono::microseconds(number);
    return true;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const nlohmann::json::exception& error) override {
    throw Error(ErrorKind::failed, std::string("the runtime's profile cannot be read: ") + error.what());
  }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*number*/) override { return true; }
  bool number_float(number_float_t /*number*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }

  std::vector<OperatorTime> times;

 private:
  // Each event is written when it ends, so a run follows its operators.
  void end_event(OperatorTime event) {
    constexpr std::string_view kSuffix = "_kernel_time";
    event.start_ns = event.start_ns.value_or(Duration());
    if (event.name == "model_run") {
      for (; first_of_run_ < times.size(); ++first_of_run_) *times[first_of_run_].start_ns -= *event.start_ns;
      ++run_;
    }
    const bool has_body =
        event.type == "If" || event.type == "Loop" || event.type == "Scan";  // which has its own events
    if (!event.name.ends_with(kSuffix) || has_body) return;
    event.name.resize(event.name.size() - kSuffix.size());
    event.run = run_;
    times.push_back(std::move(event));
  }

  OperatorTime event_;
  std::string key_;
  int depth_ = 0;
  std::size_t first_of_run_ = 0;
  std::int64_t run_ = 0;
};

}  // namespace

std::vector<OperatorTime> read_profile(const Path& trace) {
  TraceReader reader;
  nlohmann::json::sax_parse(FileBytes(trace).text(), &reader);
  return std::move(reader.times);
}

}  // namespace nndyno::runtimes::ort
