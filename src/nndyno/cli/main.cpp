#include "nndyno/cli/program.h"

int main(int argc, char** argv) { return nndyno::cli::run_program(argc, argv); }
