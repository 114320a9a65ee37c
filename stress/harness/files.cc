#include "stress/harness/files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace belay::stress {
namespace {

namespace fs = std::filesystem;

void write(const std::string& path, std::string_view content, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  file << content << std::flush;
  require(file.good(), "cannot write ", path);
}

}  // namespace

std::string file_name(const std::string& path) { return fs::path(path).filename(); }

bool exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string read_file(const std::string& path) {
  require(exists(path), "there is no file ", path);
  return read_if_present(path);
}

std::string read_if_present(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return std::move(content).str();
}

void write_file(const std::string& path, std::string_view content) { write(path, content, std::ios::trunc); }

void append_to_file(const std::string& path, std::string_view content) {
  write(path, content, std::ios::app);
}

Words files_in(const std::string& directory) {
  Words paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(directory, ignored)) paths.push_back(entry.path());
  // Where a loop keeps its marks, if the file system has no extended attributes.
  std::erase(paths, (fs::path(directory) / text(".belay-", geteuid())).string());
  std::ranges::sort(paths);
  return paths;
}

std::string make_directory(const std::string& path) {
  fs::create_directories(path);
  return path;
}

std::string real_path(const std::string& path) { return fs::weakly_canonical(fs::absolute(path)); }

std::string build_folder() {
  const std::string program = real_path("/proc/self/exe");
  return program.substr(0, program.rfind('/', program.rfind('/') - 1));
}

std::string fresh_directory() {
  std::string path = std::filesystem::temp_directory_path() / "belay-stress-XXXXXX";
  require(mkdtemp(path.data()) != nullptr, "cannot create ", path);
  return path;
}

void remove_path(const std::string& path) { fs::remove_all(path); }

std::string copy_path(const std::string& from, const std::string& to) {
  fs::create_directories(fs::path(to).parent_path());
  fs::remove_all(to);
  if (!fs::is_directory(from)) {
    fs::copy_file(from, to);
    return to;
  }
  fs::create_directory(to);
  for (const auto& entry : fs::directory_iterator(from)) {
    // Packaged JDKs hold links to parts that are not installed.
    if (entry.exists()) copy_path(entry.path(), to / entry.path().filename());
  }
  return to;
}

}  // namespace belay::stress
