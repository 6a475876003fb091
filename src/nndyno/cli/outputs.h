#pragma once

#include <deque>
#include <memory>
#include <span>

#include "nndyno/cli/command.h"
#include "nndyno/cli/destinations.h"
#include "nndyno/result/document.h"

namespace nndyno::cli {

// Where a command's result goes: the terminal, and the files that its flags name.
class Outputs {
 public:
  using Exporter = std::function<std::string(const Document&)>;

  // With --json, --csv, --markdown and --html.
  Outputs();

  // With the formats that can hold several documents.
  static Outputs of_stored_results();

  // Which prints all, with or without --details.
  static Outputs in_detail();

  // Adds a format of this command's own. Call it before flags().
  void add(std::string flag, std::string help, Exporter exporter);
  void add_google_benchmark();
  void add_overlays();
  FlagGroup flags();

  // Checks the destinations, measures, writes them all, and returns the exit status.
  int publish(const std::function<Document()>& measure) const;

  // Two steps of publish(). write() says on stderr what it could not write, and returns the exit status for that.
  void claim_destinations() const;
  int write(std::vector<Document> documents) const;

  Destinations& destinations() const { return *destinations_; }

  // For a flag of the command's own that names a file or a folder to write.
  Flag writing_file(Flag flag) const;
  Flag writing_folder(Flag flag) const;

  // The flags of the formats that were asked for.
  std::vector<std::string> given() const;

  // Where that format goes unless its flag was given.
  void default_path(std::string_view flag, const std::string& path);

  // Puts the report beside a saved model. That folder is shipped, so the report shows none of the user's samples. It
  // may be called while publish() measures.
  void also_save(const Path& folder);

  // The file that a flag such as "--json" named.
  std::optional<std::string> path_of(std::string_view flag) const;

  // Writes the file of --json alone.
  void checkpoint(const Document& so_far) const;

 private:
  struct Format {
    std::string flag;
    std::string help;
    std::function<std::string(std::span<const Document>)> exporter;
    std::optional<std::string> path;
  };

  explicit Outputs(std::deque<Format> formats) : formats_(std::move(formats)) {}
  void add_pages(std::string html_flag);
  void withhold(Document& document) const;
  int write_each(std::span<const Document> documents) const;

  std::deque<Format> formats_;
  std::shared_ptr<std::string> title_ = std::make_shared<std::string>();  // the pages' exporters hold it too
  std::shared_ptr<Destinations> destinations_ = std::make_shared<Destinations>();
  bool prints_ = true;
  bool details_ = false;
  bool private_ = false;
  bool no_images_ = false;
};

}  // namespace nndyno::cli
