// Each command's page and table, in a file named after it.
#pragma once

#include "nndyno/report/view.h"

namespace nndyno {

Page bench_page(const Document& document);
Table bench_table(const Document& document);

Page runtimes_page(const Document& document);
Table runtimes_table(const Document& document);

}  // namespace nndyno
