#include "agent/profile/views/activity.h"

#include <algorithm>
#include <optional>

#include "agent/profile/views/sites.h"

namespace belay::profile {
namespace {

struct Sign {
  Activity activity;
  std::string_view owner;  // The starts of these names.
  std::string_view method;
};

// The first that any frame shows decides: a stream has a lock, and a read can park on a future.
constexpr auto kJdkSigns = std::to_array<Sign>({
    {Activity::kLock, "java/util/concurrent/locks/ReentrantLock"},
    {Activity::kLock, "java/util/concurrent/locks/ReentrantReadWriteLock"},
    {Activity::kLock, "java/util/concurrent/locks/StampedLock"},
    {Activity::kSleep, "java/lang/Thread", "sleep"},
    {Activity::kSleep, "java/lang/VirtualThread", "sleep"},
    {Activity::kIo, "sun/nio/"},
    {Activity::kIo, "sun/net/"},
    {Activity::kIo, "java/io/"},
    {Activity::kIo, "java/net/"},
    {Activity::kIo, "java/nio/channels/"},
    {Activity::kIo, "jdk/internal/net/"},
});

constexpr auto kIoCalls = std::to_array<std::string_view>(
    {"read",     "readv",      "pread",    "pread64", "write",     "writev",     "pwrite",
     "pwrite64", "recv",       "recvfrom", "recvmsg", "send",      "sendto",     "sendmsg",
     "sendfile", "sendfile64", "poll",     "ppoll",   "select",    "epoll_wait", "epoll_pwait",
     "connect",  "accept",     "accept4",  "fsync",   "fdatasync", "msync"});

constexpr uint16_t kNativeMethod = 0x100;

// A C library's inner names for a call have two underscores before them, and perhaps more words.
bool is_io_call(std::string_view name) {
  return std::ranges::any_of(kIoCalls, [&](std::string_view call) {
    return name == call ||
           (name.starts_with("__") && name.ends_with(call) && name[name.size() - call.size() - 1] == '_');
  });
}

// By the frames above the first that is neither native nor the JDK's. Its site is left out.
Cause cause_of_waiting(const Profile& profile, StackId stack) {
  const Sign* sign = kJdkSigns.end();
  std::optional<Activity> by_native;
  bool in_native = false;
  bool parked = false;
  const Function* top = nullptr;
  StringId called = 0;  // The class that the application called.
  for (StackId id = stack; id != 0; id = profile.stacks()[id].caller) {
    const Function& function = profile.function_in(profile.stacks()[id].frame);
    const std::string_view owner = profile.strings()[function.owner];
    const std::string_view name = profile.strings()[function.name];
    if (!function.is_java()) {
      in_native |= top == nullptr && function.origin == Origin::kNative;
      if (name.starts_with("ObjectMonitor::enter")) by_native = Activity::kLock;
      if (is_io_call(name)) by_native = Activity::kIo;
      continue;
    }
    if (top == nullptr) top = &function;
    if (is_pool_code(owner) || is_jdk_code(owner)) called = function.owner;
    if (is_pool_code(owner)) continue;
    if (!is_jdk_code(owner)) break;
    parked |= name.starts_with("park") || name.starts_with("wait") || name.starts_with("yield");
    sign = std::find_if(kJdkSigns.begin(), sign, [&](const Sign& one) {
      return owner.starts_with(one.owner) && name.starts_with(one.method);
    });
  }
  if (by_native) return {*by_native};
  if (sign != kJdkSigns.end()) return {sign->activity};
  // Java code that called nothing can only be blocked at a monitor.
  if (top != nullptr && !in_native && !parked && (top->modifiers & kNativeMethod) == 0)
    return {Activity::kLock};
  return {Activity::kWait, called};
}

Cause cause_without_site(const Profile& profile, const Sample& sample) {
  using record::Event;
  if (sample.event == Event::kCpu) return {Activity::kRunning};
  if (sample.event == Event::kMonitor) return {Activity::kLock, sample.class_name};
  if (sample.event == Event::kPark) {
    if (is_lock_class(profile.strings()[sample.class_name])) return {Activity::kLock, sample.class_name};
    const bool for_io = cause_of_waiting(profile, sample.stack).activity == Activity::kIo;
    return for_io ? Cause{Activity::kIo} : Cause{Activity::kWait, sample.class_name};
  }
  const StringId leaf = profile.function_in(profile.stacks()[sample.stack].frame).name;
  if (profile.strings()[leaf].starts_with(kSafepointNote)) return {Activity::kSafepoint, leaf};
  if (sample.state == record::ThreadState::kSleeping) return cause_of_waiting(profile, sample.stack);
  const bool unmounted = profile.threads()[sample.thread].os_id == record::kUnmountedThreads;
  return {unmounted ? Activity::kCarrier : Activity::kRunning};
}

}  // namespace

Cause cause_of(const Profile& profile, const Sample& sample) {
  Cause cause = cause_without_site(profile, sample);
  const FrameId site = profile.stacks()[application_site(profile, sample.stack)].frame;
  const Function& function = profile.function_in(site);
  if (function.is_java()) cause.site = site;
  // A stack that could not be read tells nothing of why its thread slept.
  if (function.origin == Origin::kProblem && cause.activity == Activity::kWait && cause.subject == 0)
    return {};
  return cause;
}

}  // namespace belay::profile
