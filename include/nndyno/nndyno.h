// The library. Each measurement takes plain options and returns a Document, and each report is a function of that.
// What goes wrong with one model is in its result; bad options are thrown as nndyno::Error.
#pragma once

#include "nndyno/core/version.h"
#include "nndyno/measure/bench.h"
#include "nndyno/measure/compare.h"
#include "nndyno/measure/devices.h"
#include "nndyno/measure/eval.h"
#include "nndyno/measure/inspect.h"
#include "nndyno/measure/layers.h"
#include "nndyno/measure/runtimes.h"
#include "nndyno/measure/stress.h"
#include "nndyno/measure/suite.h"
#include "nndyno/measure/support.h"
#include "nndyno/report/google_benchmark.h"
#include "nndyno/report/html.h"
#include "nndyno/report/junit.h"
#include "nndyno/report/minibench.h"
#include "nndyno/report/mlts_csv.h"
#include "nndyno/report/trace.h"
#include "nndyno/report/view.h"
#include "nndyno/result/json.h"
#include "nndyno/result/outcome.h"
