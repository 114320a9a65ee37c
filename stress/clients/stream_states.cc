// Writes every state in which a kill can leave a growing JFR file, as N.jfr in the current folder. For each,
// it prints the name and the least and most cpu samples that it may hold. The last is the finished file.

#include <fstream>
#include <iostream>

#include "agent/profile/test_support.h"

int main() {
  int number = 0;
  for (const auto& [bytes, least, most] : belay::profile::test::every_instant_of_a_stream()) {
    const std::string name = std::to_string(number++) + ".jfr";
    if (!(std::ofstream(name, std::ios::binary) << bytes)) return 1;
    std::cout << name << ' ' << least << ' ' << most << '\n';
  }
}
