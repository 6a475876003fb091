#include "nndyno/worker/program.h"

int main(int argc, char** argv) { return nndyno::worker::run_program(argc, argv); }
