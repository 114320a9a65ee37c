#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/schema/selection.h"
#include "safety/result.h"

namespace belay::profile {

// The threads and labels of a Selection. It remembers what it has seen, to say what there is if none match.
class SampleFilter {
 public:
  explicit SampleFilter(const Selection& selection) : selection_(selection) {}

  // Before the samples of each profile.
  void begin(const Profile& profile);
  bool admits(const Sample& sample);

  // Fails if it admitted nothing. The notes name the patterns that matched nothing.
  Result<Notes> verdict() const;
  // "thread main, label route=/cart"
  std::vector<std::string> terms() const;

 private:
  // Of threads, or of labels.
  struct Seen {
    std::set<std::string> names;                       // The first few in alphabetical order.
    std::set<size_t> matched;                          // Patterns, by their place in the selection.
    DenseMap<uint32_t, std::optional<bool>> admitted;  // By id in the current profile.

    void add(std::string name);
    std::string listing(std::string_view plural) const;
  };

  bool admits_thread(const Thread& thread);
  bool admits_labels(std::string_view text);

  const Selection& selection_;
  const Profile* profile_ = nullptr;
  Seen threads_;
  Seen labels_;
  bool admitted_any_ = false;
};

}  // namespace belay::profile
