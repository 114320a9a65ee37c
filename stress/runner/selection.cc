#include "stress/runner/selection.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

namespace belay::stress {
namespace {

constexpr std::array kLongTermJdks = {8, 11, 17, 21, 25};
constexpr int kUsualJdk = 17;
constexpr int kClassFileOffset = 44;  // JDK 17 writes class files of version 61.

Jdk jdk_at(const std::string& home) {
  require(exists(home + "/bin/java"), home, " is not a JDK: it has no bin/java");
  // Some builds come without a release file.
  if (exists(home + "/jre/lib/rt.jar")) return {.version = 8, .home = real_path(home)};
  const double version =
      exists(home + "/release")
          ? number_after(read_file(home + "/release"), "JAVA_VERSION=\"")
          : number_after(read_file(home + "/include/classfile_constants.h"), "JVM_CLASSFILE_MAJOR_VERSION") -
                kClassFileOffset;
  return {.version = static_cast<int>(version), .home = real_path(home)};
}

Jdk jdk_of_release(int version) {
  const std::string variable = text("BELAY_JDK_", version);
  const char* home = std::getenv(variable.c_str());
  Jdk jdk = home != nullptr && *home != '\0' ? jdk_at(home) : Jdk{.version = version};
  require(jdk.version == version, variable, " names a JDK ", jdk.version);
  return jdk;
}

std::vector<Jdk> jdks_for(const Case& test, std::vector<Jdk> jdks, bool full) {
  const Jdk newest = *std::ranges::max_element(jdks, {}, &Jdk::version);
  std::erase_if(jdks, [&](const Jdk& jdk) { return jdk.version < test.oldest_jdk; });
  if (jdks.empty()) return {newest};  // To be skipped, visibly.
  if (full || test.jdks == Jdks::kEvery) return jdks;
  return {nearest_to_usual(jdks)};
}

bool selects(const std::string& name, const Trial& trial) {
  return name == trial.scenario->name() || name == trial.name();
}

size_t whole_number(std::string_view digits) {
  size_t value = 0;
  return std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end() ? value : 0;
}

std::vector<Trial> take_shard(const std::vector<Trial>& trials, std::string_view shard) {
  const size_t slash = shard.find('/');
  const size_t index = whole_number(shard.substr(0, slash));
  const size_t count = slash == std::string_view::npos ? 0 : whole_number(shard.substr(slash + 1));
  require(index >= 1 && index <= count, "--shard takes I/N with I from 1 to N, not ", shard);
  std::vector<Trial> taken;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (i % count == index - 1) taken.push_back(trials[i]);
  }
  return taken;
}

}  // namespace

std::vector<Jdk> find_jdks(const Words& names) {
  constexpr size_t kLongestRelease = 3;
  std::vector<Jdk> jdks;
  for (const std::string& name : names) {
    const int release = name.size() <= kLongestRelease ? static_cast<int>(whole_number(name)) : 0;
    jdks.push_back(release != 0 ? jdk_of_release(release) : jdk_at(name));
  }
  if (!jdks.empty()) return jdks;
  for (const int release : kLongTermJdks) jdks.push_back(jdk_of_release(release));
  require(!std::ranges::all_of(jdks, &std::string::empty, &Jdk::home),
          "no JDK: give --jdk HOME, or set BELAY_JDK_8, _11, _17, _21 or _25");
  return jdks;
}

Jdk nearest_to_usual(const std::vector<Jdk>& jdks) {
  const auto distance = [](const Jdk& jdk) {
    return std::pair(jdk.home.empty(), std::abs(jdk.version - kUsualJdk));
  };
  return *std::ranges::min_element(jdks, {}, distance);
}

Distribution find_distribution(const std::string& path) {
  const std::string root = real_path(path);
  if (root.ends_with(".so") && exists(root)) {
    return {.library = root, .is_belay = contains(file_name(root), "belay")};
  }
  for (Distribution layout : {Distribution{root + "/bin/belay", root + "/lib/libbelay.so", true},
                              Distribution{root + "/bin/asprof", root + "/lib/libasyncProfiler.so", false}}) {
    if (!exists(layout.command)) layout.command.clear();
    if (exists(layout.library)) return layout;
  }
  fail(text(path, " is not a library, and holds neither lib/libbelay.so nor lib/libasyncProfiler.so"));
}

std::vector<Trial> select_trials(const Words& names, const std::vector<Jdk>& jdks, bool full,
                                 std::string_view shard) {
  std::vector<Trial> trials;
  for (const Scenario* scenario : Scenario::all()) {
    for (const Case& test : scenario->cases()) {
      for (const Jdk& jdk : jdks_for(test, jdks, full)) trials.push_back({scenario, &test, jdk});
    }
  }
  for (const std::string& name : names) {
    require(std::ranges::any_of(trials, [&](const Trial& trial) { return selects(name, trial); }),
            "there is no scenario ", name, "; `belay-stress list` names them");
  }
  std::erase_if(trials, [&](const Trial& trial) {
    return !names.empty() &&
           std::ranges::none_of(names, [&](const std::string& name) { return selects(name, trial); });
  });
  return take_shard(trials, shard);
}

}  // namespace belay::stress
