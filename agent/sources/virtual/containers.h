#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agent/sources/lock/thread_objects.h"
#include "agent/sources/virtual/hash_sets.h"

namespace belay::sources {

// The JVM keeps no list of virtual threads, but the JDK has them in containers, for its thread dumps: a root,
// one for each executor, and one for each StructuredTaskScope. For the worker, inside a LocalFrame.
class Containers {
 public:
  // `share` is how many threads this one stands for. It may be a platform thread. False ends the visits.
  using Visit = std::function<bool(jobject thread, double share)>;

  static constexpr size_t kAll = size_t{1} << 40;

  // Null if this JDK's classes are not as expected. It initializes them, so a virtual thread must exist.
  static std::unique_ptr<Containers> learn(const Host& host);
  Containers(const Host& host, const HashSets& sets) : host_(host), sets_(sets) {}

  // False with -Djdk.trackAllThreads=false, when those in the root are not listed.
  bool lists_all() const { return root_ != nullptr; }
  // Visits about `most` of them, and the same ones for the same `draw`. Returns how many there are.
  size_t sample(size_t most, uint64_t draw, const Visit& visit);
  void forget();

 private:
  struct Set {
    LocalRef threads;
    size_t size;
    double share;
  };

  // A class of container. Either field may be null.
  struct Kind {
    jclass type;
    jfieldID inner, threads;
  };

  LocalRef threads_in(jobject container);
  Kind kind_of(jobject container);
  void add_registered(size_t most, uint64_t draw, std::vector<Set>& sets);
  void add_scopes(jobject thread, double share, std::vector<Set>& sets);
  size_t add(LocalRef threads, double share, std::vector<Set>& sets,
             size_t least = 1) const;  // Gives its size.
  // One thread, and those that it has forked in scopes.
  bool visit_tree(jobject thread, double share, size_t most, uint64_t draw, const Visit& visit);
  bool visit_each(const std::vector<Set>& sets, size_t most, uint64_t draw, const Visit& visit);

  const Host& host_;
  HashSets sets_;
  ThreadObjects platform_threads_{host_};
  jobject root_ = nullptr;
  jobject registry_ = nullptr;
  jfieldID referent_{}, scopes_{}, previous_scope_{};
  std::vector<jweak> large_;  // Containers that a sample of very many would usually miss.
  std::vector<Kind> kinds_;
  int depth_ = 0;  // Of the scope that is being visited.
};

}  // namespace belay::sources
