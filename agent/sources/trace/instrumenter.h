#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "agent/sources/own_events.h"
#include "agent/sources/trace/loaded_classes.h"
#include "agent/sources/trace/method_table.h"

namespace belay::sources {

// Keeps probes in the methods that the patterns name, and in no others. For the worker, but for `table`.
class Instrumenter {
 public:
  explicit Instrumenter(const Host& host) : host_(host) {}

  Status start();
  // Retransforms only the classes whose probes change.
  void follow(const std::vector<TracePattern>& patterns);
  // A class that was being loaded during `follow` was seen neither there nor by the hook.
  void catch_up();
  void stop();

  MethodTable* table() const { return table_.get(); }
  MethodTable* table(const Pin& pin) const { return published_.get(pin); }
  // Of methods that are not seen in full, and of patterns that have matched nothing so far.
  std::vector<std::string> notes(bool with_unmatched) const;

 private:
  bool gains_probes(const LoadedClasses& loaded, const LoadedClasses::Class& one,
                    std::span<const TracePattern> before) const;
  void retransform(std::span<const LoadedClasses::Class* const> classes);
  void retransform_at_once(std::span<const LoadedClasses::Class* const> classes);
  std::optional<std::string> on_class(const char* name, std::string_view bytes, bool is_new);

  const Host& host_;
  OwnEvents<Instrumenter> events_{host_, *this};
  std::vector<TracePattern> patterns_;
  std::map<std::string, std::string> unmatched_;  // Notes, by pattern as typed.
  std::shared_ptr<MethodTable> table_;
  Published<MethodTable> published_;
  // Classes that may have kept probes past a stop, whose ids would be other methods' in the next session.
  std::set<std::string> doubtful_;
  uint64_t catch_up_at_ = 0;
  std::atomic<uint64_t> new_class_at_{0};  // When a class was last given probes as it was loaded.
};

}  // namespace belay::sources
