// Flags that several commands have. Each sets the struct that it is given, which must outlive it.
#pragma once

#include "nndyno/cli/command.h"
#include "nndyno/core/wording.h"
#include "nndyno/device/options.h"
#include "nndyno/engine/options.h"
#include "nndyno/limits/limit.h"
#include "nndyno/measure/commands.h"
#include "nndyno/samples/image/presets.h"
#include "nndyno/samples/options.h"

namespace nndyno::cli {

// Each throws bad_input.
std::int64_t count_of(const std::string& text);  // 0 or more
double number_of(const std::string& text);       // 0 or more

std::vector<std::int64_t> counts_of(const std::string& text);  // with commas between

template <NamedEnum Enum>
Enum choice_of(const std::string& text) {
  if (const auto named = enum_named<Enum>(lowercase(text))) return *named;
  throw bad_input("'" + text + "' is not one of " + std::string(enum_names(Enum{})));
}

// A flag's `set`, which stores what `parse` makes of the value.
template <class Member, class Parse>
auto into(Member& member, Parse parse) {
  return [&member, parse](const std::string& text) { member = parse(text); };
}
template <class Member>
auto into(Member& member) {
  return [&member](const std::string& text) { member = text; };
}

Flag with_choices(Flag flag, const std::vector<std::string>& names);
Flag with_runtimes_as_choices(Flag flag);

// For a flag that takes one of an enum's values.
template <NamedEnum Enum>
Flag with_choices(Flag flag) {
  return with_choices(std::move(flag), names_in<Enum>());
}

Flag switch_flag(std::string name, std::string help, bool& member);
Flag list_flag(const std::string& name, std::string help,
               std::vector<std::string>& member);  // one or more positional values
Flag variation_flag(std::string name, std::string help, std::vector<Variation>& variations);
Flag layers_flag(WatchOptions& options);
Flag target_flag(std::vector<Target>& targets);

Flag download_timeout_flag(Duration& timeout);  // for the commands that start no worker
Flag device_flag(DeviceOptions& options);

// Also connects the options' observer to the terminal.
FlagGroup device_flags(DeviceOptions& options);
Flags shape_flags(InputOptions& options);
FlagGroup input_flags(InputOptions& options);
Flags decoding_flags(DecodingOptions& options);
FlagGroup preparation_flag_group(InputOptions& options);
FlagGroup sample_flags(WatchOptions& options);  // the input flags, and which inputs to run
FlagGroup timing_flags(TimingOptions& options);
Flags limit_flags(std::map<std::string, double>& limits);                       // --fail-if-slower and its kin
Flag bound_flag(std::vector<std::string>& bounds, const std::string& example);  // --limit
Flag against_flag(std::optional<std::string>& revision);
FlagGroup gate_flags(GateOptions& options);
Flag cold_start_flag(bool& cold_start);
Flag no_yardstick_flag(bool& yardstick);

}  // namespace nndyno::cli
