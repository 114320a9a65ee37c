#include "agent/sources/lock/awaited.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <string_view>

namespace belay::sources {
namespace {

using Role = AwaitedFinder::Role;

struct Rule {
  std::string_view owner;  // How the class's name starts,
  std::string_view name;   // and the method's, or all of that if it ends with a parenthesis.
  Role role;

  bool fits(const capture::MethodName& method) const {
    return method.owner.starts_with(owner) && (method.name + '(').starts_with(name);
  }
};

// The first that fits counts.
constexpr auto kRules = std::to_array<Rule>({
    {"java/lang/", "sleep", Role::kIdles},
    {"", "getTask(", Role::kIdles},
    {"", "takeTask(", Role::kIdles},
    {"java/util/concurrent/ForkJoinPool", "awaitWork(", Role::kIdles},
    {"", "runWorker(", Role::kRunsTasks},
    {"java/lang/VirtualThread", "run(", Role::kRunsTasks},
    {"java/lang/Object", "wait", Role::kAwaitsSignal},
    {"java/util/concurrent/locks/AbstractQueued", "", Role::kAwaitsSignal},
    {"java/util/concurrent/locks/", "", Role::kParks},
    {"java/util/concurrent/ForkJoinPool", "", Role::kParks},
    {"java/util/concurrent/TimeUnit", "", Role::kParks},
    {"java/lang/VirtualThread", "join", Role::kParks},
    {"java/lang/VirtualThread", "park", Role::kParks},
    {"java/lang/VirtualThread", "yield", Role::kParks},
    {"java/lang/System$", "park", Role::kParks},
    {"jdk/internal/vm/Continuation", "yield", Role::kParks},
    {"jdk/internal/misc/", "", Role::kParks},
    {"sun/misc/Unsafe", "", Role::kParks},
    {"java/util/concurrent/FutureTask", "get(", Role::kAwaitsResult},
    {"java/util/concurrent/CompletableFuture", "get(", Role::kAwaitsResult},
    {"java/util/concurrent/CompletableFuture", "join(", Role::kAwaitsResult},
    {"java/util/concurrent/ForkJoinTask", "get(", Role::kAwaitsResult},
    {"java/util/concurrent/ForkJoinTask", "join(", Role::kAwaitsResult},
    {"java/util/concurrent/", "put", Role::kAwaitsRoom},
    {"java/util/concurrent/", "offer", Role::kAwaitsRoom},
    {"java/util/concurrent/", "", Role::kConcurrent},
    {"java/lang/Thread", "join(", Role::kConcurrent},
    {"com/sun/net/httpserver/Filter", "doFilter(", Role::kServes},
    {"java/", "", Role::kOtherJdk},
    {"jdk/", "", Role::kOtherJdk},
    {"sun/", "", Role::kOtherJdk},
    // HikariCP, Druid and Agroal; Tomcat's pool; Commons Pool; c3p0; Apache's HTTP clients.
    {"", "getConnection(", Role::kLends},
    {"", "borrowConnection(", Role::kLends},
    {"", "borrowObject(", Role::kLends},
    {"", "checkoutResource(", Role::kLends},
    {"org/apache/http/", "leaseConnection(", Role::kLends},
    {"org/apache/hc/", "acquireEndpoint(", Role::kLends},
    {"jakarta/servlet/http/HttpServlet", "service(", Role::kServes},
    {"javax/servlet/http/HttpServlet", "service(", Role::kServes},
    {"io/grpc/stub/ServerCalls", "on", Role::kServes},
});

bool blocks(Role role) { return role <= Role::kAwaitsRoom; }

}  // namespace

Role AwaitedFinder::role_of(record::Frame frame) {
  constexpr size_t kMostMethods = 1 << 14;
  if (roles_.size() == kMostMethods) roles_.clear();
  const auto [known, is_new] = roles_.try_emplace(frame.id(), Role::kApplication);
  if (is_new) {
    const capture::MethodName method = host_.capture.name_of(frame);
    const auto* rule = std::ranges::find_if(kRules, [&](const Rule& one) { return one.fits(method); });
    if (rule != kRules.end()) known->second = rule->role;
  }
  return known->second;
}

Awaited AwaitedFinder::find(const capture::StoppedStack& stack) {
  // A pool's or an executor's own method is never further than this from the call that blocks.
  constexpr ptrdiff_t kNear = 8;
  std::vector<record::Frame> frames;
  std::ranges::copy_if(stack.frames, std::back_inserter(frames), &record::Frame::is_java);
  std::vector<Role> roles;
  for (const record::Frame frame : frames) roles.push_back(role_of(frame));

  const auto caller = std::ranges::find_if_not(roles, blocks);
  const std::span waiting(roles.begin(), caller);
  const std::span near(caller, std::min(kNear, roles.end() - caller));
  const auto has = [](std::span<const Role> among, Role role) {
    return std::ranges::count(among, role) != 0;
  };
  if (near.empty() || *caller == Role::kOtherJdk || *caller == Role::kRunsTasks || has(near, Role::kIdles) ||
      std::ranges::all_of(waiting, [](Role role) { return role == Role::kParks; })) {
    return {};
  }

  const auto class_at = [&](const Role& role) {
    const std::string owner = host_.capture.name_of(frames[&role - roles.data()]).owner;
    return owner.starts_with("java/") ? owner.substr(0, owner.find('$')) : owner;
  };
  if (const auto lender = std::ranges::find(near, Role::kLends); lender != near.end())
    return {class_at(*lender), true};
  // The class that the caller called, unless the caller has built the wait itself.
  const auto outward = std::views::reverse(waiting);
  const auto called = std::ranges::find_if(outward, [](Role role) { return role >= Role::kConcurrent; });
  // A thread that is not running a task, such as the main one, may be waiting for the program to end.
  const bool wants_result = has(waiting, Role::kAwaitsResult) && has(roles, Role::kRunsTasks);
  return {class_at(called != outward.end() ? *called : *caller),
          wants_result || has(waiting, Role::kAwaitsRoom) || has(roles, Role::kServes)};
}

}  // namespace belay::sources
