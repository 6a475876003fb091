#include "nndyno/report/brief.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "nndyno/core/text.h"
#include "nndyno/report/names.h"
#include "nndyno/report/views/samples.h"
#include "nndyno/report/views/timed.h"
#include "nndyno/result/asked.h"
#include "nndyno/result/devices.h"
#include "nndyno/store/utf8.h"
#include "nndyno/tasks/registry.h"

namespace nndyno {
namespace {

using Results = std::vector<const Result*>;

// Empty unless all have the same.
std::string common_to(const Results& results, const Labeller& text_of) {
  const std::string first = text_of(*results.front());
  return std::ranges::all_of(results, [&](const Result* other) { return text_of(*other) == first; }) ? first : "";
}

std::string work_text(const Result& result) {
  if (const auto& generation = result.generation) {
    return fmt::format("a prompt of {} and {}", count_text(generation->prompt_tokens, "token"),
                       count_text(generation->new_tokens, "new token"));
  }
  if (const auto& evaluation = result.evaluation) {
    if (!task_kind(evaluation->task).decodes) return sample_count_text(result, evaluation->images);
    return fmt::format("{:.0f} tokens in {}", metric(result, "tokens").value_or(0),
                       count_text(evaluation->images, "window"));
  }
  if (!result.samples) return "";
  if (result.samples->kind == SampleKind::generated) return "generated inputs";
  const bool some = result.samples->used < result.samples->count;
  return (some ? fmt::format("{} of ", result.samples->used) : "") + sample_count_text(result, result.samples->count);
}

// Of the largest input, where that stands for every sample.
std::string size_of_work(const Result& result) {
  if (!result.samples || !result.inputs || result.inputs->empty() || result.cycle || result.generation) return "";
  const SampleRecord& samples = *result.samples;
  if (samples.count > 1 && samples.fixed_shapes != true && (samples.kind != SampleKind::images || samples.by_size))
    return "";
  const auto size = [](const TensorInfo& input) { return is_static(input.shape) ? element_count(input.shape) : 0; };
  const Shape& shape = std::ranges::max_element(*result.inputs, {}, size)->shape;
  return shape.empty() ? "" : shape_text(shape);
}

std::string preset_of(const Result& result) {
  if (result.evaluation && result.evaluation->preprocess) return result.evaluation->preprocess->preset;
  return result.samples && result.samples->preprocess ? result.samples->preprocess->preset : "";
}

// "net on onnxruntime:cpu", or with several runtimes "net with threads=2"
std::string subject_text(const Document& document) {
  Results meant;
  for (const Result& result : document.results) {
    if (!result.target.empty() && result.status != Status::skipped) meant.push_back(&result);
  }
  if (meant.empty()) return "Run";
  const std::string model =
      shared_owner(document).value_or(common_to(meant, [](const Result& result) { return result.model_name(); }));
  std::string settings = join(shared_settings(document), "");
  const std::string place = common_to(
      meant, [](const Result& result) { return result.target.substr(0, result.target.find_first_of("@:,")); });
  if (place.empty() && settings.starts_with(":cpu")) settings.erase(0, settings.find(','));  // the cores say that
  const std::string subject = model.empty() ? "Run" : model;
  if (!place.empty()) return subject + " on " + place + settings;
  return settings.empty() ? subject : subject + " with " + settings.substr(1);
}

// The end of a C++ function's signature, if one starts here, or else `start`.
std::size_t after_signature(std::string_view text, std::size_t start) {
  constexpr std::ptrdiff_t kMostWords = 4;  // as in "virtual Status Kernel::Compute("
  const std::size_t open = text.find('(', start);
  const std::string_view head = text.substr(start, open - start);
  if (open == text.npos || std::ranges::count(head, ' ') >= kMostWords || head.find("::") == head.npos) return start;
  std::size_t end = open;
  for (int depth = 0; end < text.size() && (end == open || depth > 0); ++end)
    depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
  if (text.substr(end).starts_with(" const")) end += std::string_view(" const").size();
  if (text.substr(end).starts_with(" [with ")) end = std::min(text.find(']', end), text.size() - 1) + 1;
  return std::min(text.find_first_not_of(' ', end), text.size());
}

// Such as "/src/core/reshape.h:91 ort::Reshape(int) ", or " at src/op/conv.cpp:36".
std::string without_source_places(std::string text) {
  for (const std::string_view ending : {".cc:", ".cpp:", ".cu:", ".c:", ".h:", ".hpp:"}) {
    for (std::size_t at = 0; (at = text.find(ending, at)) != text.npos;) {
      const std::size_t number = at + ending.size();
      std::size_t end = std::min(text.find_first_not_of("0123456789", number), text.size());
      if (end == number) {
        at = number;
        continue;
      }
      at = text.find_last_of(" \n", at) + 1;
      end = after_signature(text, std::min(text.find_first_not_of(":]) \n", end), text.size()));
      const std::string_view before = std::string_view(text).substr(0, at);
      const bool follows_at = before.ends_with(" at ");
      for (const std::string_view lead : {" at ", "Exception from "}) at -= before.ends_with(lead) ? lead.size() : 0;
      text.replace(at, end - at, follows_at ? ": " : "");
    }
  }
  return text;
}

}  // namespace

std::optional<Line> run_line(const Document& document) {
  Results ran;
  for (const Result& result : document.results) {
    if (result.runtime && (result.latency || result.in_force || result.evaluation)) ran.push_back(&result);
  }
  if (ran.empty() || document.devices.empty() || asked_of(document).searches) return std::nullopt;
  std::string text = subject_text(document);
  const auto add = [&](const char* lead, const Labeller& text_of) {
    if (const std::string common = common_to(ran, text_of); !common.empty()) text += lead + common;
  };
  add(" in ", [](const Result& any) {
    return any.in_force && any.in_force->precision != "float32" ? any.in_force->precision : "";
  });
  const std::size_t before_work = text.size();
  add(", on ", work_text);
  if (text.size() > before_work) add(" at ", size_of_work);
  add(", with the preprocessing of ", preset_of);
  const Machine* machine = device_names(document).size() == 1 ? machine_of(document, *ran.front()) : nullptr;
  if (machine != nullptr && !machine->cpu.empty()) {
    const std::string cores =
        common_to(ran, [&](const Result& any) { return any.latency && !any.stress ? cores_text(document, any) : ""; });
    text += (cores.empty() ? ", on " : cores + " of ") + machine->cpu;
    if (ran.front()->device != "local") text += " (" + ran.front()->device + ")";
  }
  return Line{text + ". --details shows more."};
}

void shorten_reasons(Document& document) {
  constexpr std::size_t kStart = 250;
  constexpr std::size_t kEnd = 180;  // which may hold the advice
  for (Result& result : document.results) {
    if (!result.fault || !result.reason) continue;
    std::string& reason = *result.reason = without_source_places(*result.reason);
    if (result.fault->kind == ErrorKind::bad_input || reason.size() < kStart + kEnd + 20) continue;
    const std::size_t end = std::min(reason.find(' ', reason.size() - kEnd), reason.size());
    reason =
        std::string(utf8_prefix(reason, std::min(reason.rfind(' ', kStart), kStart))) + " ..." + reason.substr(end);
  }
}

void drop_repeats(Outline& brief) {
  std::erase_if(brief.details, [&](const Block& block) {
    const auto* line = std::get_if<Line>(&block);
    if (line == nullptr || line->tone == Tone::heading) return false;
    const std::string_view news =
        std::string_view(line->text).substr(line->text.starts_with(kWarningPrefix) ? kWarningPrefix.size() : 0);
    return std::ranges::any_of(brief.answer, [&](const Block& said) {
      return std::holds_alternative<Line>(said) && std::get<Line>(said).text.find(news) != std::string::npos;
    });
  });
}

}  // namespace nndyno
