#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/hotspot/heap/objects.h"
#include "agent/sources/host.h"

namespace belay::sources {

// Tells which threads the JVM holds at a safepoint, and for what. Its tables say nothing of that, so this
// needs libjvm.so's symbols, and sees no safepoint without them. For the worker.
class Safepoints {
 public:
  explicit Safepoints(const Host& host) : host_(host) {}

  // It reads the symbols once.
  void prepare();
  // The name of a frame for the safepoint that is in progress, or being reached. Empty if none is. It stays
  // valid.
  std::string_view current() const;
  // Whether a call into the JVM would wait for the end of a pause. Until it has been prepared, it knows only
  // a collector's.
  bool pauses_calls() const { return !current().empty() || hotspot::collector_is_pausing(host_.vm.layout()); }
  // Whether a thread that stands still with this stack would be running, but for a safepoint in progress.
  bool would_hold(Address java_thread, const capture::StoppedStack& stack) const;

 private:
  const Host& host_;
  bool searched_ = false;
  Address state_;
  Address operation_;
  int pending_monitor_ = hotspot::kAbsent;
  std::map<Address, std::string> frames_;   // By the virtual table of the operation's class.
  std::vector<AddressRange> waiting_code_;  // As ELF virtual addresses.
};

}  // namespace belay::sources
