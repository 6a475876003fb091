// The library. Each measurement takes plain options and returns a Document, and each report is a function of that.
// What goes wrong with one model is in its result; bad options are thrown as nndyno::Error.
#pragma once

#include "nndyno/measure/commands.h"
#include "nndyno/report/report.h"
