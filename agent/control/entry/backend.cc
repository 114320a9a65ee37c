#include "agent/control/entry/backend.h"

#include <poll.h>

#include <mutex>

#include "agent/control/commands/client.h"
#include "agent/control/commands/commands.h"
#include "agent/control/output/log.h"
#include "agent/control/survival.h"
#include "agent/plumbing/formatted.h"
#include "agent/resident/image.h"
#include "agent/sources/alloc/tlab_stubs.h"
#include "agent/sources/list.h"

namespace belay::control {
namespace {

using options::LogLevel;
using resident::ReplySink;
using resident::Verdict;

sources::Sources& make_sources(sources::Host& host) {
  auto* list = new sources::SourceList(host);
  shared_state().sources.store(list);
  return *list;
}

class Backend {
 public:
  explicit Backend(const resident::Membership& membership)
      : resident_(*membership.resident), build_(membership.build), worker_([this] {
          return std::make_unique<Profiler>(
              resident_, build_, [this] { return Runtime::create(resident_, build_, make_sources); });
        }) {}

  Verdict execute(const std::string& text, const ReplySink* sink, bool at_launch);
  void serve(const std::string& socket_path);
  bool yield(bool successor_starts);
  void on_vm_init();
  void on_vm_death();

 private:
  bool defer_until_vm_init(const std::string& text);

  const resident::ResidentTable& resident_;
  const std::string build_;
  Worker worker_;
  std::atomic<int> clients_{0};  // Those whose first command has yet to run.
  std::mutex deferring_;
  std::vector<std::string> deferred_;
};

Status write_to(const ReplySink& sink, std::string_view bytes) {
  sink.write(sink.context, bytes.data(), bytes.size());
  return Ok{};
}

// For jcmd and -agentpath, where nothing can be returned but a number.
void print(Reply& reply, bool quiet, Log& log) {
  if (reply.ok() && quiet) log.write(LogLevel::kDebug, reply.text);
  if (reply.ok() && (reply.output != nullptr || (!quiet && !reply.text.empty()))) {
    reply.writes = {OutputFile::standard(STDOUT_FILENO)};
    reply.writes.back()->append(reply.text);
    if (reply.output != nullptr) reply.writes.back()->replace(reply.output);
    await_writes(reply);
  }
  if (!reply.ok()) log.write(LogLevel::kError, reply.text + reply.detail);
}

Verdict Backend::execute(const std::string& text, const ReplySink* sink, bool at_launch) {
  if (!at_launch && defer_until_vm_init(text)) return Verdict::kDone;
  auto options = options::parse(options::split(text));
  Log log = options ? Log(*options) : Log();
  Reply reply = Reply::failure(options.error().message, Verdict::kBadOptions);
  if (options) {
    for (const std::string& warning : options->warnings) log.write(LogLevel::kWarn, warning);
    const char* who = resident_.vm() == nullptr ? "the program"
                      : at_launch               ? "-agentpath"
                      : sink != nullptr         ? "code in the JVM"
                                                : "an attach tool";
    reply = {};
    if (options->action != options::Action::kNone) {
      reply = carry_out(worker_, {.options = *options, .who = who, .at_launch = at_launch});
    }
    // A session's first round opens many files, just when a daemon would close all descriptors and reuse
    // their numbers. The next job runs after that round, which leaves writes to the file's own thread.
    if (options->starts() && reply.ok() && resident_.vm() == nullptr) {
      (void)worker_.call([](Profiler& /*profiler*/) {}, kWorkerPatience);
      for (const auto& file : reply.writes) (void)file->wait();
    }
  }
  for (const std::string& warning : reply.warnings) log.write(LogLevel::kWarn, warning);
  for (const std::string& note : reply.notes)
    log.write(sink != nullptr ? LogLevel::kDebug : LogLevel::kWarn, note);
  if (sink == nullptr) {
    print(reply, options && options->starts(), log);  // The application's output is not ours to add to.
  } else if (reply.ok() && reply.output != nullptr) {
    (void)reply.output->read([&](std::string_view bytes) { return write_to(*sink, bytes); });
  } else {
    (void)write_to(*sink, reply.ok() && reply.text.empty() ? "OK" : reply.text);
  }
  log.wait();
  return reply.verdict;
}

bool Backend::defer_until_vm_init(const std::string& text) {
  const Lock lock(deferring_);
  jvmtiPhase phase = JVMTI_PHASE_LIVE;
  if (jvmtiEnv* jvmti = resident_.jvmti()) jvmti->GetPhase(&phase);
  if (phase == JVMTI_PHASE_LIVE || phase == JVMTI_PHASE_DEAD) return false;
  if (phase == JVMTI_PHASE_ONLOAD) {
    void* libjvm = open_libjvm(resident_.vm());
    shared_state().debug_info_since_launch.store(hotspot::enable_debug_non_safepoints(libjvm));
    sources::forbid_c1_refills(libjvm);
  }
  deferred_.push_back(text);
  return true;
}

void Backend::on_vm_init() {
  const std::vector<std::string> deferred = [&] {
    const Lock lock(deferring_);
    return std::exchange(deferred_, {});
  }();
  for (const std::string& text : deferred) execute(text, nullptr, true);
}

void Backend::serve(const std::string& socket_path) {
  ++clients_;
  const Status spawned = spawn("Belay client", [this, socket_path] {
    bool handled = false;
    survive("a client's thread", [&] {
      serve_client(worker_, socket_path, build_, [&] {
        handled = true;
        --clients_;
      });
    });
    if (!handled) --clients_;
  });
  if (!spawned) --clients_;
}

bool Backend::yield(bool successor_starts) {
  const Lock lock(deferring_);
  if (clients_ != 0 || !deferred_.empty() || !worker_.idle()) return false;
  if (shared_state().running || (shared_state().has_data && !successor_starts)) return false;
  worker_.post([](Profiler& profiler) { profiler.drop_data(); });
  return true;
}

void Backend::on_vm_death() {
  shared_state().jvm_exiting.store(true);
  if (!worker_.started()) return;
  const auto exit = std::make_shared<Profiler::Exit>();
  const Status called =
      worker_.call([exit](Profiler& profiler) { *exit = profiler.exit(); }, kWorkerPatience);
  if (!called)
    return log_error(
        formatted("The JVM exits before the profile could be written. {}", called.error().message));
  // A failure costs only time.
  (void)worker_.call([](Profiler& profiler) { profiler.leave_jvm(); }, std::chrono::seconds(1));
  const Deadline told = after(kWorkerPatience);
  for (const auto& lease : exit->leases) wait_until_ready(lease->released().descriptor(), POLLIN, told);
  await_writes(exit->reply);
  for (const std::string& note : exit->reply.notes) exit->log.write(LogLevel::kWarn, note);
  if (!exit->reply.ok()) exit->log.write(LogLevel::kError, exit->reply.text);
  exit->log.wait();
}

// Never destroyed: the worker goes on running while the process exits.
Backend& backend() {
  static constinit std::atomic<Backend*> made{nullptr};
  // Not a guarded static, whose guard would stay taken if the construction were abandoned.
  if (Backend* found = made.load(); found == nullptr) {
    auto fresh = std::make_unique<Backend>(resident::join());
    if (made.compare_exchange_strong(found, fresh.get())) return *fresh.release();
  }
  return *made.load();
}

template <typename Use>
void with_sources(Use use) {
  sources::SourceList* sources = shared_state().sources.load();
  if (sources == nullptr || shared_state().breaker.tripped()) return;
  survive("a callback", [&] { use(*sources); });
}

Verdict execute_contained(const char* text, const ReplySink* sink) {
  Verdict verdict = Verdict::kFailed;
  const bool survived =
      survive("a command's caller", [&] { verdict = backend().execute(text, sink, false); });
  if (!survived && sink != nullptr) (void)write_to(*sink, kAbandonedText);
  return verdict;
}

constinit resident::BackendTable table{
    .header = {.version = resident::kTableVersion, .size = sizeof(resident::BackendTable)},
    .execute = execute_contained,
    .serve = [](const char* socket_path) { survive("an attach", [&] { backend().serve(socket_path); }); },
    .sample_count = [] { return shared_state().samples.load(); },
    .yield =
        [](bool successor_starts) {
          bool yielded = false;
          survive("an upgrade", [&] { yielded = backend().yield(successor_starts); });
          return yielded;
        },
    .on_fault = on_fault,
    .on_signal = on_signal,
    .on_hooked_call =
        [](const void* function, const uint64_t* arguments) {
          with_sources([&](auto& all) { all.alloc.hooks().on_call(function, arguments); });
        },
    .on_vm_init = [](JNIEnv* /*jni*/) { survive("the JVM's start", [] { backend().on_vm_init(); }); },
    .on_vm_death = [] { survive("the JVM's exit", [] { backend().on_vm_death(); }); },
    .on_thread =
        [](JNIEnv* jni, jthread thread, bool started) {
          with_sources([&](auto& all) { all.on_java_thread(jni, thread, started); });
        },
    .on_thread_born = [] { with_sources([](auto& all) { all.on_thread_born(); }); },
    .on_collection = [] { with_sources([](auto& all) { all.alloc.on_collection(); }); },
    .on_allocation =
        [](JNIEnv* jni, jobject object, jclass type, jlong size) {
          with_sources([&](auto& all) { all.alloc.on_allocation(jni, object, type, size); });
        },
    .on_monitor_wait =
        [](JNIEnv* jni, jobject monitor) {
          with_sources([&](auto& all) { all.locks.on_monitor_wait(jni, monitor); });
        },
    .on_monitor_entered =
        [](JNIEnv* jni, jobject monitor) {
          with_sources([&](auto& all) { all.locks.on_monitor_entered(jni, monitor); });
        },
    .on_parking =
        [](JNIEnv* jni, uint64_t timeout) {
          uint64_t parked_at = 0;
          with_sources([&](auto& all) { parked_at = all.locks.on_parking(jni, timeout); });
          return parked_at != 0 ? parked_at : resident::now();
        },
    .on_unparked =
        [](JNIEnv* jni, uint64_t parked_at) {
          with_sources([&](auto& all) { all.locks.on_unparked(jni, parked_at); });
        },
    .on_span =
        [](const resident::EndedSpan* span) { with_sources([&](auto& all) { all.spans.on_span(*span); }); },
    .on_probed_call = on_probed_call,
    .on_thread_chosen =
        [](JNIEnv* jni, jthread thread, bool chosen) {
          with_sources([&](auto& all) { all.threads().choose(jni, thread, chosen); });
        },
};

}  // namespace

const resident::BackendTable& own_backend(const resident::Membership& membership) {
  static const resident::BackendTable& completed = [&]() -> const resident::BackendTable& {
    table.header.build = membership.build;
    table.image = reinterpret_cast<const void*>(resident::Image::own().bias);
    return table;
  }();
  return completed;
}

}  // namespace belay::control
