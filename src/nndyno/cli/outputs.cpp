#include "nndyno/cli/outputs.h"

#include <algorithm>

#include "nndyno/cli/flags.h"
#include "nndyno/cli/terminal.h"
#include "nndyno/core/wording.h"
#include "nndyno/engine/saved_folder.h"
#include "nndyno/report/html/titled.h"
#include "nndyno/report/report.h"
#include "nndyno/report/views/parts.h"
#include "nndyno/result/document.h"
#include "nndyno/result/user_data.h"

namespace nndyno::cli {
namespace {

// It goes into pull requests, so it names samples and never quotes them.
std::string markdown_of(std::span<const Document> documents, const std::string& title) {
  std::string text = title.empty() ? "" : to_markdown({Line{title, Tone::heading}}) + "\n";
  for (Document document : documents) {
    remove_texts(document);
    text += to_markdown(page_of(document)) + "\n";
  }
  return text.append(kMarkdownMark);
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
  outputs.prints_ = false;
  return outputs;
}

Outputs Outputs::in_detail() {
  Outputs outputs;
  outputs.details_ = true;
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

void Outputs::add_overlays() {
  add("--netron", "the last model's figures for each layer, as JSON to drop on its graph in Netron",
      to_netron_attachment);
  add("--model-explorer", "the same as Model Explorer's custom node data", to_model_explorer_data);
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
  FlagGroup group{"Output (- is stdout)", {}, destinations_};
  if (prints_) group.flags.push_back(switch_flag("--details", "print every table", details_));
  for (Format& format : formats_)
    group.flags.push_back(writing_file({format.flag, "FILE", "write " + format.help, into(format.path)}));
  group.flags.push_back({"--title", "TEXT", "the title of the page and of the Markdown (default: the models' names)",
                         [title = title_](const std::string& text) { *title = text; }});
  group.flags.push_back(switch_flag(
      "--private", "leave your texts, prompts and images, and what a model wrote, out of every output", private_));
  group.flags.push_back(
      switch_flag("--no-images", "leave the copies of your images out of all that is written", no_images_));
  return group;
}

Flag Outputs::writing_file(Flag flag) const {
  flag.set = [set = flag.set, name = flag.name, destinations = destinations_](const std::string& path) {
    set(path);
    if (path != "-") destinations->add_file(name, path);
  };
  return flag;
}

Flag Outputs::writing_folder(Flag flag) const {
  flag.set = [set = flag.set, name = flag.name, destinations = destinations_](const std::string& path) {
    set(path);
    destinations->add_folder(name, path);
  };
  return flag;
}

std::optional<std::string> Outputs::path_of(std::string_view flag) const {
  const auto found = std::ranges::find(formats_, flag, &Format::flag);
  return found == formats_.end() ? std::nullopt : found->path;
}

void Outputs::default_path(std::string_view flag, const std::string& path) {
  auto& given = std::ranges::find(formats_, flag, &Format::flag)->path;
  if (given) return;
  given = path;
  destinations_->add_file(std::string(flag), path);
}

void Outputs::also_save(const Path& folder) {
  for (const auto& [flag, name] : {std::pair("--html", kSavedReport), {"--json", kSavedResult}}) {
    const auto exporter = std::ranges::find(formats_, std::string_view(flag), &Format::flag)->exporter;
    const auto without_samples = [exporter](std::span<const Document> documents) {
      Document document = documents.front();
      remove_texts(document);
      remove_images(document);
      return exporter({&document, 1});
    };
    formats_.push_back({"", "", without_samples, folder / name});
  }
}

void Outputs::claim_destinations() const {
  const auto has_title = [](const Format& format) {
    return format.path && (format.flag.ends_with("--html") || format.flag == "--markdown");
  };
  if (!title_->empty() && std::ranges::none_of(formats_, has_title))
    print_notice("--title had no effect: it is for --html and --markdown");
  destinations_->claim();
  require(std::ranges::count(formats_, std::optional<std::string>("-"), &Format::path) <= 1,
          "-: another output goes there already");
}

void Outputs::checkpoint(const Document& so_far) const {
  destinations_->check_unread({&so_far, 1});
  write_file(*path_of("--json"), to_json(so_far));
}

void Outputs::withhold(Document& document) const {
  if (private_) remove_texts(document);
  if (private_ || no_images_) remove_images(document);
}

int Outputs::write(std::vector<Document> documents) const {
  for (Document& document : documents) withhold(document);
  return write_each(documents);
}

int Outputs::write_each(std::span<const Document> documents) const {
  destinations_->check_unread(documents);
  int status = 0;
  const Format* to_stdout = nullptr;
  for (const Format& format : formats_) {
    if (format.path == "-") to_stdout = &format;
    if (!format.path || format.path == "-") continue;
    try {
      write_file(*format.path, format.exporter(documents));
    } catch (const Error& error) {  // the other outputs may be all that is left of a long run
      print_notice(error.what());
      status = std::max(status, exit_status(error.kind()));
    }
  }
  if (to_stdout != nullptr) print(to_stdout->exporter(documents));
  return status;
}

int Outputs::publish(const std::function<Document()>& measure) const {
  claim_destinations();
  Document document = measure();
  withhold(document);
  const int status = std::max(exit_status(document), write_each({&document, 1}));
  const bool stdout_taken = std::ranges::count(formats_, std::optional<std::string>("-"), &Format::path) > 0;
  if (!stdout_taken) print(details_ ? page_of(document) : brief_page_of(document));
  // Whoever keeps only stdout, or only stderr, must still learn why the status is not 0.
  if (stdout_taken || !shares_screen()) {
    for (const std::string& reason : reasons_for_status(document)) print_notice(reason);
    for (const DeviceRecord& device : document.devices) {
      if (device.fault) print_notice(device.fault->message);
    }
  }
  return status;
}

}  // namespace nndyno::cli
