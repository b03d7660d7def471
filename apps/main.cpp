#include "camfgp/apps/cli/command_line.h"

int main(int argc, char** argv) { return camfgp::run_command_line(argc, argv); }
