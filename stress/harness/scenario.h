#pragma once

// The one header that a scenario's file needs.

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "stress/harness/check.h"
#include "stress/harness/files.h"
#include "stress/harness/lab.h"
#include "stress/harness/strings.h"
#include "stress/harness/system.h"

namespace belay::stress {

enum class Jdks : uint8_t {
  kOne,    // The one nearest to 17; with --full, every JDK.
  kEvery,  // Always every JDK.
};

struct Case {
  std::string_view name;
  void (*run)(Lab& lab);
  Jdks jdks = Jdks::kOne;
  int oldest_jdk = 8;
  bool alone_when_full = false;  // It compares CPU times, which a neighbour's work changes.
};

// Defining one at namespace scope registers it.
class Scenario {
 public:
  Scenario(std::string_view name, std::string_view summary, std::initializer_list<Case> cases) noexcept;
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario() = default;

  static const std::vector<const Scenario*>& all();  // By name.

  std::string_view name() const { return name_; }
  std::string_view summary() const { return summary_; }
  const std::vector<Case>& cases() const { return cases_; }

 private:
  std::string_view name_;
  std::string_view summary_;
  std::vector<Case> cases_;
};

}  // namespace belay::stress
