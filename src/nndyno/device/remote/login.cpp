#include "nndyno/device/remote/login.h"

#include <fmt/format.h>

#include "nndyno/core/duration.h"
#include "nndyno/core/text.h"
#include "nndyno/device/remote/address.h"
#include "nndyno/device/remote/missing_worker.h"
#include "nndyno/os/login_scripts.h"
#include "nndyno/protocol/agent.h"
#include "nndyno/store/installation.h"
#include "nndyno/store/sha256.h"

namespace nndyno::remote {
namespace {

class Dialogue {
 public:
  Dialogue(Process& shell, const std::string& device, Duration patience, const Observer& observer)
      : shell_(shell),
        device_(device),
        patience_(std::max<Duration>(patience, std::chrono::seconds(30))),  // logging in can be slow
        observer_(observer) {}

  void say(std::string_view text) {
    constexpr std::size_t kPiece = 1 << 16;
    for (; !text.empty(); text.remove_prefix(std::min(kPiece, text.size()))) {
      check(shell_.write(std::as_bytes(std::span(text.substr(0, kPiece))), Clock::now() + patience_));
    }
  }

  // Notes the shell's answers, up to what it does next. Other lines are from the user's login scripts.
  std::string listen() {
    constexpr std::string_view kMark = "nndyno:";
    const auto deadline = Clock::now() + patience_;
    for (answers.erase("next"); !answers.contains("next");) {
      std::string line;
      for (std::byte next{}; check(shell_.read({&next, 1}, deadline)), next != std::byte{'\n'};) {
        line += static_cast<char>(next);
      }
      const auto equals = line.find('=');
      if (!line.starts_with(kMark) || equals == std::string::npos) continue;
      answers[line.substr(kMark.size(), equals - kMark.size())] = line.substr(equals + 1);
    }
    return answers["next"];
  }

  // The first thing that an agent sends is a beat.
  void hear_agent() {
    protocol::FrameHeader beat;
    check(shell_.read(std::as_writable_bytes(std::span(&beat, 1)), Clock::now() + patience_));
    if (!beat.valid()) check(Channel::Transfer::closed);
  }

  Settings answers;

 private:
  void check(Channel::Transfer transfer) {
    if (transfer == Channel::Transfer::done) return;
    if (transfer == Channel::Transfer::timed_out) {
      throw Error(ErrorKind::disconnected,
                  fmt::format("{} is offline: it gave no answer for {}", device_, duration_text(patience_)));
    }
    shell_.kill(std::chrono::seconds(2));
    const std::string printed = shell_.stderr_tail();
    if (!answers.contains("machine")) throw refusal(device_, printed, observer_);
    for (const char* sign : {"No space left", "quota exceeded", "File too large"}) {
      if (printed.find(sign) == std::string::npos) continue;
      throw Error(ErrorKind::failed, fmt::format("{} is full: {} has no room for the worker; free a few megabytes",
                                                 device_, answers["folder"]));
    }
    throw Error(ErrorKind::failed,
                fmt::format("the worker cannot be put in {} on {} and started: {}", answers["folder"], device_,
                            printed.empty() ? "the connection ended" : last_said(printed)));
  }

  Process& shell_;
  const std::string& device_;
  Duration patience_;
  const Observer& observer_;
};

Login login_of(Settings answers, const std::string& device) {
  const bool android = answers.contains("ro.build.version.sdk");
  if (answers.contains("musl")) throw bad_input(device + " has musl, and the makers' runtimes need glibc");
  // Such a system may have a 64-bit kernel, which is what uname names.
  const std::string abi = android ? answers["ro.product.cpu.abi"] : "";
  if (abi == "arm64-v8a") answers["machine"] = "aarch64";  // whatever its shell is
  if (android && (abi.starts_with("armeabi") || abi == "x86" || !answers["machine"].ends_with("64")))
    throw bad_input(device + " runs a 32-bit Android, and the makers' runtimes need a 64-bit one; use another phone");
  if (answers["bits"] == "32") {
    throw bad_input(device +
                    " runs a 32-bit system, and the makers' runtimes need a 64-bit one; on a Raspberry Pi, install the "
                    "64-bit Raspberry Pi OS");
  }
  if (answers["folder"].find_first_of(":;") != std::string::npos) {
    throw bad_input(fmt::format("{}: no library can be found in {}, which has a : or a ; in it; set NNDYNO_HOME there",
                                device, answers["folder"]));
  }
  Login login{.platform = {android ? "android" : lowercase(answers["system"]), answers["machine"]},
              .folder = Path(answers["folder"]).lexically_normal(),
              .has_nvidia = answers.contains("nvidia")};
  for (const auto& [key, value] : answers) {
    if (key.starts_with("ro.") && !value.empty()) login.properties[key] = value;
    if (key.ends_with("_PATH") && !value.empty()) login.variables[key] = value;
  }
  // Qualcomm's own folders, which setting the variable would hide.
  if (android) login.variables.insert(kAndroidDspPath);
  return login;
}

}  // namespace

Login log_in(Process& shell, const std::string& device, Duration patience, const Observer& observer) {
  observer.progress("connecting to " + device);
  Dialogue dialogue(shell, device, patience, observer);
  dialogue.say(kQuestions);
  dialogue.listen();
  Login login = login_of(dialogue.answers, device);

  Path worker;
  try {
    worker = programs_for(login.platform) / "nndyno-worker";
  } catch (const Error& error) {
    throw bad_input(fmt::format("{} is {}: {}", device, login.platform.name(), error.what()));
  }
  const FileBytes bytes(worker);
  const std::string name = fmt::format("{}worker-{}", protocol::agent::kOurPrefix, short_hash(sha256_of(worker)));
  login.agent = Path(login.folder) / name;
  dialogue.say(fmt::format(kBecomeAgent, fmt::arg("name", name), fmt::arg("size", bytes.text().size()),
                           fmt::arg("patience", patience.count())));
  if (dialogue.listen() == "send") {
    observer.progress("sending the worker to " + device);
    dialogue.say(bytes.text());
    dialogue.listen();
    login.sent_bytes = bytes.text().size();
  }
  dialogue.hear_agent();
  return login;
}

void add_properties(Machine& machine, const Settings& properties) {
  if (properties.empty()) return;
  const auto property = [&](const std::string& key) { return properties.contains(key) ? properties.at(key) : ""; };
  machine.brand = property("ro.product.brand");
  machine.model = property("ro.product.model");
  machine.os = fmt::format("Android {},{}", property("ro.build.version.release"), split(machine.os, ',').back());
  machine.android_sdk = parse_integer(property("ro.build.version.sdk"));
  for (const char* key : {"ro.board.platform", "ro.soc.model"}) {
    if (properties.contains(key)) machine.soc = property(key);
  }
}

Path programs_for(const Platform& platform) {
  if (platform == host_platform()) return support_folder();
  Path folder = support_folder() / platform.name();
  if (std::filesystem::exists(folder / "nndyno-worker")) return folder;
  throw bad_input(missing_worker(platform));
}

std::string short_hash(const std::string& sha256) { return sha256.substr(0, 32); }

}  // namespace nndyno::remote
