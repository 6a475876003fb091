#include "nndyno/cli/outputs.h"

#include <algorithm>
#include <set>

#include "nndyno/cli/flags.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/formats/format.h"
#include "nndyno/report/google_benchmark.h"
#include "nndyno/report/html/titled.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/result/json.h"

namespace nndyno::cli {
namespace {

namespace fs = std::filesystem;

// `--json a.onnx b.onnx` is an easy slip, and all that we write is text.
void refuse_to_overwrite_data(const std::string& flag, const Path& path) {
  constexpr std::size_t kSniffed = 4096;
  if (!fs::is_regular_file(path)) return;
  const FileBytes file(path);
  const std::string_view start = file.text().substr(0, kSniffed);
  const bool model = looks_like_model(path);
  const bool suite =
      start.find("\"models\"") != std::string_view::npos && start.find("\"schema\"") == std::string_view::npos;
  if (model || suite || start.find('\0') != std::string_view::npos) {
    throw bad_input(flag + " " + path.string() + " would overwrite a file that is not a result; name another");
  }
}

// A model in an adapter's own format may be text too, and is known only once it has been found.
void refuse_to_overwrite_models(const Path& path, std::span<const Document> documents) {
  std::error_code absent;
  if (!fs::exists(path, absent)) return;
  for (const Document& document : documents) {
    for (const Result& result : document.results) {
      const Path model = Path(result.model.source) / "";
      const auto is_there = [&](const FileRecord& file) {
        return fs::equivalent(model.parent_path().parent_path() / file.name, path, absent);
      };
      if (fs::equivalent(result.model.source, path, absent) ||
          (result.model.files && std::ranges::any_of(*result.model.files, is_there)))
        throw bad_input(path.string() + " belongs to the model " + result.name + ", so nothing was written to it");
    }
  }
}

void save(const Path& path, const auto& exporter, std::span<const Document> documents) {
  refuse_to_overwrite_models(path, documents);
  write_file(path, exporter(documents));
}

std::vector<Document> without_images(std::span<const Document> documents) {
  std::vector<Document> copies(documents.begin(), documents.end());
  for (Document& document : copies) {
    for (Result& result : document.results) {
      if (!result.evaluation) continue;
      if (auto& comparison = result.evaluation->comparison) {
        for (Flip& flip : comparison->flips) flip.thumbnail.reset();
      }
      if (auto& worst = result.evaluation->worst) {
        for (WorstSample& sample : worst->samples) sample.thumbnail.reset();
      }
    }
  }
  return copies;
}

std::string markdown_of(std::span<const Document> documents, const std::string& title) {
  std::string text = title.empty() ? "" : to_markdown({Line{title, Tone::heading}});
  for (const Document& document : documents) text += (text.empty() ? "" : "\n") + to_markdown(page_of(document));
  return text;
}

std::string csv_of(std::span<const Document> documents) {
  Table all = table_of(documents.front());
  for (const Document& document : documents.subspan(1)) {
    Table table = table_of(document);
    if (table.columns != all.columns) throw bad_input("--csv: these results do not have the same columns");
    std::ranges::move(table.rows, std::back_inserter(all.rows));
  }
  return to_csv(all);
}

}  // namespace

Outputs::Outputs() {
  add("--json", "the result document", to_json);
  add_pages("--html");
}

Outputs Outputs::of_stored_results() {
  Outputs outputs(std::deque<Format>{});
  outputs.add_pages("-o,--html");
  outputs.add_google_benchmark();
  return outputs;
}

void Outputs::add_pages(std::string html_flag) {
  formats_.push_back({"--csv", "the table, with figures in full", csv_of});
  formats_.push_back({"--markdown", "the table as Markdown",
                      [title = title_](auto documents) { return markdown_of(documents, *title); }});
  formats_.push_back({std::move(html_flag), "a page with charts, which opens offline",
                      [title = title_](auto documents) { return to_titled_html(documents, *title); }});
}

void Outputs::add_google_benchmark() {
  formats_.push_back({"--google-benchmark", "the latencies as Google Benchmark's JSON", to_google_benchmark});
}

std::vector<std::string> Outputs::given() const {
  std::vector<std::string> flags;
  for (const Format& format : formats_) {
    if (format.path) flags.push_back(format.flag);
  }
  return flags;
}

void Outputs::add(std::string flag, std::string help, Exporter exporter) {
  formats_.push_back(
      {std::move(flag), std::move(help),
       [exporter = std::move(exporter)](std::span<const Document> one) { return exporter(one.front()); }});
}

FlagGroup Outputs::flags() {
  FlagGroup group{"Output (- is stdout)", {}};
  for (Format& format : formats_)
    group.flags.push_back({format.flag, "FILE", "write " + format.help, into(format.path)});
  group.flags.push_back({"--title", "TEXT", "the title of the page and of the Markdown (default: the models' names)",
                         [title = title_](const std::string& text) { *title = text; }});
  group.flags.push_back(
      switch_flag("--no-images", "leave the copies of your images out of all that is written", no_images_));
  return group;
}

std::optional<std::string> Outputs::path_of(std::string_view flag) const {
  const auto found = std::ranges::find(formats_, flag, &Format::flag);
  return found == formats_.end() ? std::nullopt : found->path;
}

void Outputs::default_path(std::string_view flag, const std::string& path) {
  auto& given = std::ranges::find(formats_, flag, &Format::flag)->path;
  if (!given) given = path;
}

void Outputs::keep_clear_of(const std::string& file) const {
  for (const Format& format : formats_) {
    std::error_code absent;
    if (format.path && (format.path == file || fs::equivalent(*format.path, file, absent))) {
      throw bad_input(format.flag + " would overwrite " + file + ", which this command uses; name another file");
    }
  }
}

void Outputs::check_destinations() const {
  const auto has_title = [](const Format& format) {
    return format.path && (format.flag.ends_with("--html") || format.flag == "--markdown");
  };
  if (!title_->empty() && std::ranges::none_of(formats_, has_title))
    print_notice("--title had no effect: it is for --html and --markdown");
  std::set<Path> taken;
  for (const Format& format : formats_) {
    if (!format.path) continue;
    if (!taken.insert(fs::absolute(*format.path).lexically_normal()).second) {
      throw bad_input(format.flag + " " + *format.path + ": another output goes there already");
    }
    if (format.path == "-") continue;
    check_writable(*format.path);
    refuse_to_overwrite_data(format.flag, *format.path);
  }
}

void Outputs::checkpoint(const Document& so_far) const {
  const Format& json = *std::ranges::find(formats_, "--json", &Format::flag);
  save(*json.path, json.exporter, {&so_far, 1});
}

int Outputs::write(std::span<const Document> documents) const {
  const std::vector<Document> stripped = no_images_ ? without_images(documents) : std::vector<Document>();
  if (no_images_) documents = stripped;
  int status = 0;
  const Format* to_stdout = nullptr;
  for (const Format& format : formats_) {
    if (format.path == "-") to_stdout = &format;
    if (!format.path || format.path == "-") continue;
    try {
      save(*format.path, format.exporter, documents);
    } catch (const Error& error) {  // the other outputs may be all that is left of a long run
      print_notice(error.what());
      status = std::max(status, exit_status(error.kind()));
    }
  }
  if (to_stdout != nullptr) print(to_stdout->exporter(documents));
  return status;
}

int Outputs::publish(const std::function<Document()>& measure) const {
  check_destinations();
  const Document document = measure();
  const int status = std::max(exit_status(document), write({&document, 1}));
  const bool stdout_taken = std::ranges::count(formats_, std::optional<std::string>("-"), &Format::path) > 0;
  if (!stdout_taken) print(page_of(document));
  // Whoever keeps only stdout, or only stderr, must still learn why the status is not 0.
  if (stdout_taken || !shares_screen()) {
    for (const Result& result : document.results) {
      if (exit_status(result) != 0 && result.reason) print_notice(subject_of(result) + ": " + *result.reason);
    }
    for (const DeviceRecord& device : document.devices) {
      if (device.fault) print_notice(device.fault->message);
    }
  }
  return status;
}

}  // namespace nndyno::cli
