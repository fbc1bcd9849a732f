#include "cli/launcher.h"

int main(int argc, char** argv) {
  return convoy::cli::launch_tool(argc, argv, CONVOY_TOOLS_FROM_BIN, CONVOY_MANUAL_FROM_BIN);
}
