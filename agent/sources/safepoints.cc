#include "agent/sources/safepoints.h"

#include <algorithm>

#include "agent/hotspot/thread.h"
#include "agent/plumbing/formatted.h"

namespace belay::sources {
namespace {

constexpr std::string_view kSafepointFrame = "[safepoint]";
constexpr std::string_view kStateSymbol = "_ZN20SafepointSynchronize6_stateE";
constexpr std::string_view kOperationSymbol = "_ZN8VMThread17_cur_vm_operationE";

// From _ZTV16VM_G1CollectFull. Empty for any other kind of symbol.
std::string_view operation_with_table(std::string_view symbol) {
  constexpr std::string_view kTable = "_ZTV";
  constexpr std::string_view kOperation = "VM_";
  if (!symbol.starts_with(kTable)) return {};
  symbol.remove_prefix(std::min(symbol.find_first_not_of("0123456789", kTable.size()), symbol.size()));
  return symbol.starts_with(kOperation) ? symbol.substr(kOperation.size()) : std::string_view();
}

// Where a thread waits for the safepoint to end, or for the operation that it has asked for.
bool is_waiting_code(std::string_view symbol) {
  return symbol.starts_with("_ZN20SafepointSynchronize5blockE") ||
         symbol.starts_with("_ZN8VMThread7executeE");
}

}  // namespace

void Safepoints::prepare() {
  if (std::exchange(searched_, true)) return;
  constexpr int kWordsBeforeFunctions = 2;
  const auto wanted = [](std::string_view name) {
    return name == kStateSymbol || name == kOperationSymbol || is_waiting_code(name) ||
           !operation_with_table(name).empty();
  };
  for (const VmSymbol& symbol : host_.find_vm_symbols(wanted)) {
    if (symbol.mangled_name == kStateSymbol) {
      state_ = symbol.address;
    } else if (symbol.mangled_name == kOperationSymbol) {
      operation_ = symbol.address;
    } else if (is_waiting_code(symbol.mangled_name)) {
      waiting_code_.push_back(symbol.in_file);
    } else {
      frames_[symbol.address.word(kWordsBeforeFunctions)] =
          formatted("{} {}", kSafepointFrame, operation_with_table(symbol.mangled_name));
    }
  }
  pending_monitor_ = host_.vm.tables()
                         .offset({"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"})
                         .value_or(hotspot::kAbsent);
}

std::string_view Safepoints::current() const {
  hotspot::Reader<SafeAccess> read;
  if (!state_ || read.i32(state_) == 0) return {};
  const Address operation = operation_ ? read.word(operation_) : Address();
  const auto found = frames_.find(operation ? read.word(operation) : Address());
  return found != frames_.end() ? found->second : kSafepointFrame;
}

// A thread that blocks straight from bytecode has polled, or needs the JVM for an allocation or a class,
// unless it wants a monitor. In a native method it more often has nothing to do, and only its native frames
// can tell.
bool Safepoints::would_hold(Address java_thread, const capture::StoppedStack& stack) const {
  hotspot::Reader<SafeAccess> read;
  if (!java_thread || read.i32(java_thread + host_.vm.layout().thread.state) != hotspot::kThreadBlocked)
    return false;
  if (pending_monitor_ != hotspot::kAbsent && read.word(java_thread + pending_monitor_)) return false;
  const auto top = std::ranges::find_if(stack.frames, &record::Frame::is_java);
  if (top == stack.frames.end()) return false;
  return top->kind() != record::FrameKind::kNativeMethod ||
         std::any_of(stack.frames.begin(), top, [&](record::Frame frame) {
           return frame.kind() == record::FrameKind::kNative &&
                  std::ranges::any_of(waiting_code_, [&](const AddressRange& code) {
                    return code.contains(Address(frame.position()));
                  });
         });
}

}  // namespace belay::sources
