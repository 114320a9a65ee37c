#include "agent/profile/test_requests.h"

namespace belay::profile::test {
namespace {

using record::Event;

Sample sample_of(const Request& request, Event event, uint64_t from, uint64_t length) {
  return {.event = event,
          .thread = request.profile.thread_with(request.os_id),
          .time = kStart + ((request.start_ms + from) * kMillisecond),
          .count = traits_of(metric_of(event)).is_timer() ? length / 10 : 1,
          .weight = length * kMillisecond,
          .trace = {.span_id = request.strand,
                    .trace_high = request.strand == 0 ? 0U : 0xabcU,
                    .trace_low = request.strand},
          .strand = request.strand};
}

void wait_for_lock(const Request& request) {
  request.runs(0, 20, {"a/Shop.render:5"});
  request.add(Event::kMonitor, 20, 400, {"a/Shop.reserve:12"}, "a/Stock");
  request.add(Event::kWall, 20, 410, {"a/Shop.reserve:12"});
  request.add(Event::kWall, 430, 60, {"a/Shop.retry:30", "java/lang/Thread.sleep"});
  Request{request.profile, request.start_ms, request.strand, 99}.add(
      Event::kHolder, 100, 400, {"a/Shop.audit:40", "java/util/HashMap.put"}, "a/Stock");
  request.end("POST /buy", 500);
}

void wait_for_pool(const Request& request) {
  const std::vector<std::string> frames = {"a/Orders.find:7",
                                           "a/Repository$$SpringCGLIB$$0.find",
                                           "org/springframework/jdbc/core/JdbcTemplate.query",
                                           "com/zaxxer/hikari/pool/HikariPool.getConnection",
                                           "java/util/concurrent/SynchronousQueue.poll",
                                           "java/util/concurrent/locks/LockSupport.parkNanos",
                                           "jdk/internal/vm/Continuation.yield"};
  request.runs(0, 10, {"a/Shop.render:5"});
  request.unmounted().add(Event::kPark, 10, 280, frames, "com/zaxxer/hikari/pool/HikariPool");
  request.unmounted().add(Event::kWall, 10, 280, frames);
  request.unmounted().runs(290, 30, frames);  // It sticks out of the span.
  request.unmounted().end("GET /orders", 300);
}

void read_slowly(const Request& request) {
  request.unmounted().add(Event::kWall, 0, 240,
                          {"a/Orders.save:9", "org/postgresql/core/PGStream.receive", "java/net/Socket.read",
                           "sun/nio/ch/Poller.poll", "java/util/concurrent/locks/LockSupport.park"});
  request.unmounted().end("PUT /orders", 250);
}

}  // namespace

void Request::add(Event event, uint64_t from, uint64_t length, std::vector<std::string> frames,
                  std::string_view class_name) const {
  frames.insert(frames.begin(), "a/Server.serve:1");
  Sample sample = sample_of(*this, event, from, length);
  if (event == Event::kWall) sample.state = record::ThreadState::kSleeping;
  sample.stack = stack_of(profile, frames);
  sample.class_name = profile.intern(class_name);
  profile.add(sample);
}

void Request::runs(uint64_t from, uint64_t length, std::vector<std::string> frames) const {
  frames.insert(frames.begin(), "a/Server.serve:1");
  Sample sample = sample_of(*this, Event::kWall, from, length);
  sample.state = record::ThreadState::kRunnable;
  sample.stack = stack_of(profile, frames);
  profile.add(sample);
}

void Request::end(std::string_view name, uint64_t length) const {
  Sample span = sample_of(*this, Event::kSpan, 0, length);
  span.class_name = profile.intern(name);
  span.labels = profile.intern(std::string("tenant") + '\0' + (strand % 2 == 0 ? "even" : "odd") + '\0');
  profile.add(span);
}

Profile requests() {
  Profile profile;
  profile.info() = example_info();
  profile.info().duration_ns = 7000 * kMillisecond;
  profile.info().events = {{Metric::kWall, "signal", 10 * kMillisecond},
                           {Metric::kLock, "jvmti", 10'000},
                           {Metric::kHolders, "owner fields", 5 * kMillisecond},
                           {Metric::kSpan, "api", kMillisecond}};
  for (uint32_t i = 0; i < 300; ++i) {
    const Request request{profile, 20ULL * i, 1000 + i};
    request.runs(0, 10, {"a/Shop.render:5"});
    request.end("GET /", 10);
    Request{profile, 20ULL * i, 0}.add(Event::kWall, 10, 10, {"a/Server.idle"});
  }
  for (uint32_t i = 1; i <= 12; ++i) wait_for_lock({profile, 100ULL * i, i, 100 + i});
  for (uint32_t i = 21; i <= 22; ++i) wait_for_pool({profile, 3000ULL + i, i});
  read_slowly({profile, 3100, 30});
  return profile;
}

}  // namespace belay::profile::test
