#include "stress/models/source_lines.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace belay::models {
namespace {

// `place` is PATH:NUMBER. It has no number if it is outside the repository, or is order_reads, which stands
// for its caller.
SourceLine line_at(const std::string& place) {
  const size_t colon = place.rfind(':');
  const std::filesystem::path path = std::filesystem::weakly_canonical(place.substr(0, colon));
  SourceLine line{.file = path.lexically_relative(std::filesystem::canonical(BELAY_SOURCE_DIR))};
  if (line.file.starts_with("..") || line.file == "safety/safe_access.h" || !exists(path)) return {};
  line.number = std::stoi(place.substr(colon + 1));
  std::ifstream file(path);
  for (int i = 0; i < line.number; ++i) std::getline(file, line.text);
  line.text.erase(0, line.text.find_first_not_of(' '));
  return line;
}

}  // namespace

std::map<uintptr_t, SourceLine> find_source_lines(const std::set<uintptr_t>& pcs) {
  std::map<uintptr_t, SourceLine> lines;
  if (pcs.empty()) return lines;
  std::ostringstream command;
  command << "addr2line --addresses --inlines --exe /proc/" << getpid() << "/exe" << std::hex;
  for (const uintptr_t pc : pcs) command << ' ' << pc;
  const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.str().c_str(), "r"), pclose);
  SourceLine* line = nullptr;
  for (std::array<char, 4096> text{}; output && fgets(text.data(), text.size(), output.get()) != nullptr;) {
    if (const std::string row = text.data(); row.starts_with("0x")) {
      line = &lines[std::stoull(row, nullptr, 16)];
    } else if (line != nullptr && line->number == 0) {
      *line = line_at(row);
    }
  }
  for (const uintptr_t pc : pcs) {
    if (lines[pc].number == 0)
      throw std::runtime_error("addr2line found no line of ours for an atomic operation: " + command.str());
  }
  return lines;
}

}  // namespace belay::models
