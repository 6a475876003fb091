// What /sys says of the cores, the sensors and the battery.
#pragma once

#include "nndyno/core/records.h"
#include "nndyno/os/file.h"

namespace nndyno {

// Where temperatures, the battery, energy and a GPU's memory are looked for: /sys, or the folder that NNDYNO_SYSFS
// names.
Path sysfs();

// In order. None if it cannot be listed.
std::vector<Path> entries_of(const Path& folder);

// The number with which the text or the file begins, times `scale`.
std::optional<double> first_number(const std::string& text, double scale = 1);
std::optional<double> number_in(const Path& file, double scale = 1);

// Slowest first.
std::vector<Cluster> read_clusters(const std::string& cpuinfo);

std::optional<std::string> read_soc();

// By the zone's type.
std::map<std::string, double> read_temperatures();
std::optional<double> hottest_of(const std::map<std::string, double>& temperatures);

std::optional<Battery> read_battery();

}  // namespace nndyno
