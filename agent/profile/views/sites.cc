#include "agent/profile/views/sites.h"

#include <algorithm>
#include <array>
#include <span>
#include "safety/platform/libc.h"

namespace belay::profile {
namespace {

// clang-format off
constexpr auto kWaitingCode = std::to_array<std::string_view>({
    "java/lang/Object", "java/util/concurrent/locks/", "java/util/concurrent/Semaphore", "jdk/internal/misc/",
    "sun/misc/Unsafe", "java/lang/VirtualThread", "java/lang/System$", "jdk/internal/vm/Continuation",
    "java/util/concurrent/TimeUnit"});
// Of classes that do more than wait: the class, and the start of the method's name.
constexpr auto kWaitingMethods = std::to_array<std::array<std::string_view, 2>>({
    {"java/lang/Thread", "sleep"}, {"java/lang/Thread", "join"},
    {"java/util/concurrent/ForkJoinPool", "managedBlock"}, {"java/util/concurrent/ForkJoinPool", "unmanagedBlock"},
    {"java/util/concurrent/ForkJoinPool", "compensatedBlock"}});
constexpr auto kCLibraries = std::to_array<std::string_view>({"libc.", "libc-", "libpthread", libc::kSingleFile});
constexpr auto kJvmWaitingCode = std::to_array<std::string_view>({
    "os::", "Platform", "PosixSemaphore::", "Monitor::", "MonitorLocker::", "Mutex::", "Parker::", "[belay]"});
constexpr auto kAllocatingCode = std::to_array<std::string_view>({
    "operator new", "AllocateHeap", "ReallocateHeap", "ChunkPool::", "Chunk::", "Arena::"});
constexpr auto kJdkCode = std::to_array<std::string_view>({"java/", "jdk/", "sun/"});
constexpr auto kPoolCode = std::to_array<std::string_view>({
    "com/zaxxer/hikari/", "org/apache/commons/pool", "org/apache/commons/dbcp", "org/apache/tomcat/jdbc/",
    "org/apache/tomcat/dbcp/", "com/mchange/", "com/alibaba/druid/", "io/agroal/", "oracle/ucp/",
    "org/vibur/", "io/r2dbc/pool/", "org/apache/hc/core5/pool/", "org/apache/http/pool/"});
constexpr auto kLibraryCode = std::to_array<std::string_view>({
    // Persistence
    "org/hibernate/", "org/jooq/", "org/apache/ibatis/", "org/mybatis/", "org/eclipse/persistence/", "org/jdbi/",
    "com/querydsl/", "org/jetbrains/exposed/", "io/ebean", "com/p6spy/", "net/ttddyy/",
    // Drivers and clients
    "org/postgresql/", "com/mysql/", "org/mariadb/", "oracle/", "com/microsoft/sqlserver/", "com/ibm/db2/",
    "org/h2/", "org/hsqldb/", "org/sqlite/", "com/mongodb/", "redis/clients/", "io/lettuce/", "org/redisson/",
    "com/datastax/", "org/apache/kafka/", "com/rabbitmq/", "org/elasticsearch/", "co/elastic/", "okhttp3/", "okio/",
    "retrofit2/", "feign/", "org/apache/http/", "org/apache/hc/", "io/grpc/", "software/amazon/", "com/amazonaws/",
    // Servers
    "org/apache/catalina/", "org/apache/coyote/", "org/apache/tomcat/", "org/eclipse/jetty/", "io/undertow/",
    "org/xnio/", "org/jboss/", "io/netty/", "io/vertx/", "org/glassfish/", "io/helidon/", "io/quarkus/",
    "io/micronaut/", "io/smallrye/", "io/javalin/", "io/ktor/", "jakarta/", "javax/", "com/sun/",
    // What wraps calls
    "org/aspectj/", "net/sf/cglib/", "net/bytebuddy/", "io/micrometer/", "io/opentelemetry/",
    "io/github/resilience4j/", "com/google/common/", "com/google/inject/", "com/github/benmanes/",
    "com/fasterxml/", "org/apache/commons/", "reactor/", "io/reactivex/", "kotlin/", "kotlinx/", "scala/",
    "groovy/", "org/codehaus/groovy/", "clojure/", "org/springframework/"});
// clang-format on
constexpr std::string_view kUnitNote = "[anywhere in compiled ";
constexpr std::string_view kSpringsSamples = "org/springframework/samples/";
// In the names of classes that are generated in the application's packages.
constexpr auto kGeneratedMarks =
    std::to_array<std::string_view>({"$$SpringCGLIB$$", "$$EnhancerBy", "$$FastClassBy", "$HibernateProxy",
                                     "$Proxy", "$$Lambda", "_ClientProxy", "_Subclass", "$Intercepted"});

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_application_code(std::string_view owner) {
  const auto has = [&](std::string_view mark) { return owner.find(mark) != std::string_view::npos; };
  if (std::ranges::any_of(kGeneratedMarks, has)) return false;
  return owner.starts_with(kSpringsSamples) ||
         !(is_jdk_code(owner) || is_pool_code(owner) || starts_with_any(owner, kLibraryCode));
}

bool is_waiting_code(std::string_view owner, std::string_view name) {
  return starts_with_any(owner, kWaitingCode) ||
         std::ranges::any_of(kWaitingMethods, [&](const auto& method) {
           return owner == method[0] && name.starts_with(method[1]);
         });
}

// From the first Java frame whose class and name are wanted down, or else `otherwise`.
StackId first_site(const Profile& profile, StackId stack, StackId otherwise,
                   bool (*wanted)(std::string_view owner, std::string_view name)) {
  for (StackId id = stack; id != 0; id = profile.stacks()[id].caller) {
    const Function& function = profile.function_in(profile.stacks()[id].frame);
    if (function.is_java() && wanted(profile.strings()[function.owner], profile.strings()[function.name]))
      return id;
  }
  return otherwise;
}

StackId site_outside_jdk(const Profile& profile, StackId stack) {
  return first_site(profile, stack, stack, [](auto owner, auto /*name*/) { return !is_jdk_code(owner); });
}

StackId caller_of_wait(const Profile& profile, StackId stack) {
  return first_site(profile, stack, stack,
                    [](auto owner, auto name) { return !is_waiting_code(owner, name); });
}

// For a thread that runs no Java code, such as a collector's.
StackId native_caller_of_wait(const Profile& profile, StackId stack) {
  for (StackId id = stack; id != 0; id = profile.stacks()[id].caller) {
    const Function& function = profile.function_in(profile.stacks()[id].frame);
    if (function.origin == Origin::kKernel || starts_with_any(profile.strings()[function.owner], kCLibraries))
      continue;
    if (function.origin == Origin::kProblem && profile.stacks()[id].caller == 0) break;
    if (!starts_with_any(profile.strings()[function.name], kJvmWaitingCode)) return id;
  }
  return stack;
}

// The application's Java method, or else the first native function that does more than pass the call on. The
// top frame is the hooked function.
StackId caller_of_hook(const Profile& profile, StackId stack) {
  const Function& top = profile.function_in(profile.stacks()[stack].frame);
  StackId site =
      top.is_java() || profile.stacks()[stack].caller == 0 ? stack : profile.stacks()[stack].caller;
  for (StackId id = site; id != 0; id = profile.stacks()[site].caller) {
    site = native_caller_of_wait(profile, id);
    const Function& function = profile.function_in(profile.stacks()[site].frame);
    if (!starts_with_any(profile.strings()[function.name], kAllocatingCode)) break;
  }
  return site_outside_jdk(profile, site);
}

StackId site_of(const Profile& profile, const Sample& sample) {
  const Function& leaf = profile.function_in(profile.stacks()[sample.stack].frame);
  if (profile.strings()[leaf.name].starts_with(kSafepointNote)) return sample.stack;
  if (sample.event == record::Event::kPark && !is_lock_class(profile.strings()[sample.class_name]))
    return application_site(profile, sample.stack);
  const MetricTraits::Site site = traits_of(metric_of(sample.event)).site;
  if (site == MetricTraits::Site::kOutsideJdk) return site_outside_jdk(profile, sample.stack);
  if (site == MetricTraits::Site::kCallerOfWait) return caller_of_wait(profile, sample.stack);
  if (site == MetricTraits::Site::kCallerOfHook) return caller_of_hook(profile, sample.stack);
  if (sample.state != record::ThreadState::kSleeping) return sample.stack;
  // An idle thread of the JDK's or the JVM's own stops at the caller of the wait.
  return site_outside_jdk(profile, caller_of_wait(profile, native_caller_of_wait(profile, sample.stack)));
}

}  // namespace

bool is_jdk_code(std::string_view owner) { return starts_with_any(owner, kJdkCode); }

bool is_pool_code(std::string_view owner) { return starts_with_any(owner, kPoolCode); }

bool is_lock_class(std::string_view name) {
  return name.empty() || name.starts_with("java/util/concurrent/locks/") ||
         (name.ends_with("Sync") && !name.starts_with("java/util/concurrent/CountDownLatch"));
}

StackId application_site(const Profile& profile, StackId stack) {
  return first_site(profile, stack, site_outside_jdk(profile, stack),
                    [](auto owner, auto /*name*/) { return is_application_code(owner); });
}

Charge charge_of(const Profile& profile, const Sample& sample) {
  const StackId site = site_of(profile, sample);
  const auto [caller, frame] = profile.stacks()[site];
  // A note that was read from a file has lost its brackets.
  const Function& function = profile.function_in(frame);
  const std::string_view note = kUnitNote.substr(function.origin == Origin::kProblem ? 1 : 0);
  if (caller != 0 && profile.strings()[function.name].starts_with(note))
    return {.site = caller, .unit = profile.frames()[frame].function};
  return {.site = site, .line = profile.frames()[frame].line};
}

}  // namespace belay::profile
