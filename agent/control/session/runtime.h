#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "agent/capture/capture.h"
#include "agent/hotspot/vm.h"
#include "agent/native/modules.h"
#include "agent/profile/model/model.h"
#include "agent/profile/symbols/symbols.h"
#include "agent/resident/tables.h"
#include "agent/sources/sources.h"
#include "safety/epoch.h"
#include "safety/mapping.h"

namespace belay::control {

// A handle for dlsym on the library that implements this JVM, even if its file is gone.
void* open_libjvm(JavaVM* vm);

std::string describe(const Fault& fault);

// Puts our fault handler in front, or says why nothing may be read.
Status require_guarded_faults(const resident::ResidentTable& resident);

// All that outlives a session. It is made at the first start and never destroyed, since a signal or a
// callback can come at any later time. For the worker.
class Runtime {
 public:
  using MakeSources = std::function<sources::Sources&(sources::Host&)>;

  // Attaches the calling thread to the JVM, if there is one, and learns how to read it.
  static Result<Runtime*> create(const resident::ResidentTable& resident, const std::string& build,
                                 const MakeSources& make_sources);
  Runtime(const resident::ResidentTable& resident, std::string build, JNIEnv* jni, hotspot::Vm vm,
          std::byte* stacks, const MakeSources& make_sources);

  bool has_jvm() const { return host_.has_jvm(); }
  sources::Sources& sources() { return sources_; }
  capture::Capture& capture() { return capture_; }
  Epochs& epochs() { return epochs_; }
  Reclaimer& reclaimer() { return reclaimer_; }
  Mapper& mapper() { return mapper_; }
  profile::Symbols& symbols() { return *symbols_; }
  void forget_symbols() { symbols_.emplace(profile::Symbols::Source::kThisProcess, search_); }

  JavaVM* java_vm() const { return host_.jvmti != nullptr ? host_.resident.vm() : nullptr; }
  resident::Guard guard_faults() const { return host_.resident.guard_faults(); }
  // True if they, or what is known of their frames, have changed.
  bool scan_modules();
  void scan_modules_soon();
  // For when no session is left to do it later.
  void free_retired();
  uint64_t attempts() const { return host_.attempts.load(); }
  // The worker's CPU time, and what sampling took from other threads.
  uint64_t own_cpu_ns() const;
  // Has the compilers record every position from now on, and says what that leaves blurred.
  std::optional<std::string> debug_info_hint() const;
  // What is known when a recording begins. Without a `service`, it is named for the main class.
  profile::Info begin_info(const std::string& service) const;
  Result<Address> locate_symbol(const std::string& name);

 private:
  std::vector<sources::VmSymbol> find_vm_symbols(const std::function<bool(std::string_view)>& wanted) const;
  Result<std::vector<AddressRange>> find_functions(std::string_view name);

  const std::string build_;
  const hotspot::Vm vm_;
  Epochs epochs_;
  Reclaimer reclaimer_{epochs_};
  Mapper mapper_;
  capture::Capture capture_{epochs_, vm_.layout()};
  SideStacks stacks_;
  sources::Host host_;
  const profile::SymbolSearch search_;
  std::optional<profile::Symbols> symbols_{std::in_place, profile::Symbols::Source::kThisProcess, search_};
  std::shared_ptr<native::ModuleTable> modules_;
  sources::Sources& sources_;  // Last: from then on, other threads reach the rest.
};

}  // namespace belay::control
