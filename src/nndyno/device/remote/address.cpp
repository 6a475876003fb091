#include "nndyno/device/remote/address.h"

#include <fmt/format.h>

#include "nndyno/core/text.h"
#include "nndyno/os/process.h"
#include "nndyno/store/home.h"

namespace nndyno::remote {
namespace {

constexpr std::string_view kNoServer = "cannot be reached, since adb's server does not answer";
constexpr std::string_view kServerAdvice =
    "run `adb start-server` where the phone is plugged in, and check ADB_SERVER_SOCKET";

struct Complaint {
  std::string_view program;
  std::vector<std::string_view> signs;
  std::string_view state;
  std::string_view advice;
};

const Complaint* complaint_in(const std::string& device, const std::string& printed) {
  static const std::vector<Complaint> complaints{
      {"ssh",
       {"Permission denied", "Too many authentication failures"},
       "is not authorised",
       "nndyno cannot ask for a password, so add your key with ssh-copy-id, or give it to ssh-add"},
      {"ssh", {"Host key verification failed"}, "is not a trusted host", "connect once with ssh, and check its key"},
      {"ssh", {"Could not resolve hostname"}, "is not a known host", "check its name"},
      {"ssh",
       {"Connection refused", "timed out", "No route to host", "unreachable"},
       "is offline",
       "check that it is on, and that its ssh server runs"},
      {"adb",
       {"cannot connect to daemon", "failed to start daemon", "cannot start server", "failed to check server version"},
       kNoServer,
       kServerAdvice},
      {"adb", {"unauthorized", "still authorizing"}, "is not authorised", "unlock it, and allow USB debugging there"},
      {"adb", {"permissions"}, "is closed to this user", "give it a udev rule"},
      {"adb", {"device offline", "still connecting"}, "is offline", "plug it in again, or run `adb reconnect offline`"},
      {"adb", {"no devices"}, "finds no phone", "turn on USB debugging, plug the phone in, and accept its prompt"},
      {"adb", {"not found"}, "is not attached", "`nndyno devices` lists those that are"}};
  const auto found = std::ranges::find_if(complaints, [&](const Complaint& complaint) {
    return device.starts_with(complaint.program) &&
           std::ranges::any_of(complaint.signs, [&](auto sign) { return printed.find(sign) != std::string::npos; });
  });
  return found == complaints.end() ? nullptr : &*found;
}

}  // namespace

std::vector<std::string> shell_command(const std::string& device) {
  if (device == "adb") return {"adb", "shell", "-T", "sh"};
  const std::string where = device.substr(std::min<std::size_t>(4, device.size()));
  if (device.starts_with("adb:") && !where.empty()) return {"adb", "-s", where, "shell", "-T", "sh"};
  if (device.starts_with("ssh:") && !where.empty()) {
    const std::string host = where.starts_with("//")               ? device
                             : std::ranges::count(where, ':') == 1 ? "ssh://" + where
                                                                   : where;
    // A prompt would stop it for ever, since it is not in the terminal's process group. It may use a shared connection
    // but not own one, which would end with us.
    return {"ssh", "-T", "-oBatchMode=yes", "-oControlMaster=no", "-oRemoteCommand=none", "--", host, "sh"};
  }
  throw bad_input(fmt::format("unknown device '{}'; write local, ssh:HOST, adb or adb:SERIAL", device));
}

Error refusal(const std::string& device, const std::string& printed, const Observer& observer) {
  if (device == "adb" && printed.find("more than one") != std::string::npos) {
    return bad_input("adb is ambiguous: several devices are attached; name one of: " + join(attached_to_adb(observer)));
  }
  const Complaint* complaint = complaint_in(device, printed);
  if (complaint == nullptr) return {ErrorKind::disconnected, device + " cannot be reached: " + last_said(printed)};
  return {ErrorKind::disconnected,
          fmt::format("{} {}; {} ({})", device, complaint->state, complaint->advice, last_said(printed))};
}

std::vector<std::string> attached_to_adb(const Observer& observer) {
  Said listing;
  try {
    listing = run_briefly({"adb", "devices"}, std::chrono::seconds(30), observer);
  } catch (const Error& error) {
    if (error.ends_run()) throw;
    return {};
  }
  if (!listing.succeeded) {
    throw Error(ErrorKind::disconnected,
                fmt::format("a phone {}; {} ({})", kNoServer, kServerAdvice,
                            listing.complaints.empty() ? "it was silent" : last_said(listing.complaints)));
  }
  std::vector<std::string> devices;
  for (const std::string& line : split(listing.printed, '\n')) {
    if (const auto columns = split(line, '\t'); columns.size() > 1) devices.push_back("adb:" + columns.front());
  }
  return devices;
}

std::optional<std::string> serial_of(const std::string& device) {
  if (device == "adb") return environment("ANDROID_SERIAL");
  return device.starts_with("adb:") ? std::optional(device.substr(4)) : std::nullopt;
}

std::string last_said(const std::string& printed) {
  constexpr std::ptrdiff_t kLines = 2;
  std::vector<std::string> lines;
  for (const std::string& line : split(printed, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  return join({lines.end() - std::min(kLines, std::ssize(lines)), lines.end()}, " ");
}

}  // namespace nndyno::remote
