// vma_outcomes SCENARIO FILE: writes down what VMA itself does in a scenario.

#include <fstream>

#include "vma/scenarios.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  for (const pave::test::Scenario& scenario : pave::test::scenarios()) {
    if (argc != 3 || scenario.name != argv[1]) continue;
    std::ofstream file(argv[2]);
    auto judge = pave::test::Judge::writing(file);
    scenario.run(judge);
    return file.flush() && !testing::Test::HasFailure() ? 0 : 1;
  }
  return 2;
}
