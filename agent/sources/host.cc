#include "agent/sources/host.h"

#include <algorithm>

#include "agent/resident/clock.h"

namespace belay::sources {
namespace {

// A sample with its thread's labels and trace ids. It points into itself and into the context.
struct SampleInContext {
  SampleInContext(const capture::Sample& bare, const Context* context) : sample(bare) {
    if (context == nullptr) return;
    const resident::ThreadContext& attached = context->attached;
    ids = {.span_id = attached.span_id,
           .span_name = attached.span_name,
           .context_id = attached.context_id,
           .trace_high = attached.trace_high,
           .trace_low = attached.trace_low,
           .strand = context->strand};
    sample.context = &ids;
    sample.labels = {attached.labels.data(), std::min<size_t>(attached.labels_size, attached.labels.size())};
  }
  SampleInContext(const SampleInContext&) = delete;
  SampleInContext& operator=(const SampleInContext&) = delete;

  capture::Sample sample;
  record::SampleContext ids;
};

void count_cost(const Host& host, uint64_t began) {
  constexpr uint64_t kSurelyPreempted = 500'000;
  host.capture_ns.fetch_add(std::min(resident::now() - began, kSurelyPreempted), std::memory_order_relaxed);
}

// On a side stack.
void take_sample(const Host& host, const Pin& pin, const capture::Sample& sample, const ucontext_t* context,
                 std::optional<uint32_t> strand) {
  const uint64_t began = resident::now();
  if (!host.resident.faults_guarded())
    return host.capture.lose(record::Loss::kHandlerDisplaced, sample.count);
  Context own;
  bool has_context = host.contexts().of_thread(0, host.vm.current_java_thread(), own);
  if (strand) {
    own.strand = *strand;
    has_context = has_context || *strand != 0;
  }
  const SampleInContext labelled(sample, has_context ? &own : nullptr);
  if (context != nullptr) {
    host.capture.from_signal(pin, labelled.sample, *context);
  } else {
    host.capture.from_callback(pin, labelled.sample);
  }
  count_cost(host, began);
}

// Nothing here can fault, which saves the four system calls that make a fault harmless. It runs on the
// thread's own stack, where the JVM has kept room for its callee.
[[gnu::noinline]] bool take_known_sample(const Host& host, const Pin& pin, const capture::Sample& sample) {
  // The caller of a hooked function can be any code, on any stack.
  if (sample.caller != nullptr || !host.contexts().are_read_without_faults()) return false;
  const uint64_t began = resident::now();
  Context context;
  const bool has_context = host.contexts().of_caller_without_faults(host.vm.current_java_thread(), context);
  const bool taken = host.capture.from_callback_if_known(
      pin, SampleInContext(sample, has_context ? &context : nullptr).sample);
  count_cost(host, began);
  return taken;
}

}  // namespace

void Host::attempt_in_vain(record::Loss reason, uint32_t count) const {
  const Pin pin = epochs.pin();
  if (!sampling.load()) return;
  count_attempts(count);
  capture.lose(reason, count);
}

void Host::record_in_handler(const capture::Sample& sample, const ucontext_t& context,
                             std::optional<uint32_t> strand) const {
  if (!stacks.in_use_by_caller()) return capture.lose(record::Loss::kTooManyThreads, sample.count);
  take_sample(*this, epochs.pin(), sample, &context, strand);
}

void Host::record_in_callback(const capture::Sample& sample) const {
  const Pin pin = epochs.pin();
  if (!sampling.load()) return;
  count_attempts(sample.count);
  bool taken = false;
  contain_sampling([&] { taken = take_known_sample(*this, pin, sample); });
  if (taken) return;
  auto work = [&] { contain_sampling([&] { take_sample(*this, pin, sample, nullptr, {}); }); };
  if (!stacks.run_in_callback(work)) capture.lose(record::Loss::kTooManyThreads, sample.count);
}

bool Host::walk_in_callback(Walked& walked) const {
  const Pin pin = epochs.pin();
  bool kept = false;
  auto work = [&] {
    contain_sampling([&] {
      walked.has_context = contexts().of_thread(0, vm.current_java_thread(), walked.context);
      kept = capture.keep_own_stack(pin, walked.stack);
    });
  };
  return sampling.load() && resident.faults_guarded() && stacks.run_in_callback(work) && kept;
}

bool Host::record_walked(const capture::Sample& sample, const Walked& walked) const {
  const Pin pin = epochs.pin();
  const SampleInContext labelled(sample, walked.has_context ? &walked.context : nullptr);
  const bool committed = sampling.load() && capture.commit_kept(pin, labelled.sample, walked.stack);
  if (committed) count_attempts(sample.count);
  return committed;
}

void Host::record_stackless(const capture::Sample& sample, pid_t thread, const Context& context) const {
  const Pin pin = epochs.pin();
  if (!sampling.load()) return;
  count_attempts(sample.count);
  capture.without_stack(pin, SampleInContext(sample, &context).sample, thread);
}

void Host::record_stopped(const capture::Sample& sample, pid_t thread, const capture::StoppedStack& stack,
                          const Context* context) const {
  capture.commit_stopped(SampleInContext(sample, context).sample, thread, stack);
}

}  // namespace belay::sources
