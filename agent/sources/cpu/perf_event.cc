#include "agent/sources/cpu/perf_event.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/perf/event.h"
#include "agent/resident/task.h"

namespace belay::sources {

int PerfEvent::descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

std::unique_ptr<PerfEvent> PerfEvent::open(pid_t thread, uint64_t first_period, bool with_kernel,
                                           Budget& budget, int cpu, perf::Helper* helper) {
  const perf::Opening opening{.what = perf::Opening::What::kCpuClock,
                              .thread = thread,
                              .period = first_period,
                              .with_kernel = with_kernel};
  auto event = std::make_unique<PerfEvent>();
  Descriptor opened = helper != nullptr ? helper->open(opening) : perf::Event::cpu_clock(cpu).open(opening);
  return event->adopt(std::move(opened), thread, with_kernel ? &budget : nullptr) ? std::move(event)
                                                                                  : nullptr;
}

bool PerfEvent::adopt(Descriptor opened, pid_t thread, Budget* for_ring) {
  thread_ = thread;
  descriptor_ = opened.release();
  if (descriptor_ >= 0) ioctl(descriptor_, PERF_EVENT_IOC_ID, &id_);
  // The kernel opens an event on a thread of any process that we may trace, and the signal would end that
  // one.
  if (descriptor_ < 0 || resident::has_ended(thread)) return false;
  if (for_ring == nullptr) return true;

  void* ring = mmap(nullptr, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (ring == MAP_FAILED) return false;
  ring_ = static_cast<perf_event_mmap_page*>(ring);
  budget_ = for_ring;
  budget_->take(ring_bytes());
  return true;
}

PerfEvent::~PerfEvent() {
  const int reason = errno;
  if (ring_ != nullptr) {
    munmap(ring_, ring_bytes());
    budget_->give_back(ring_bytes());
  }
  if (descriptor_ >= 0 && is_ours()) {
    stop();  // A child process between fork and exec keeps the event alive.
    close(descriptor_);
  }
  errno = reason;
}

void PerfEvent::start(int signal) const {
  const f_owner_ex owner{.type = F_OWNER_TID, .pid = thread_};
  if (fcntl(descriptor_, F_SETSIG, signal) == 0 && fcntl(descriptor_, F_SETOWN_EX, &owner) == 0 &&
      fcntl(descriptor_, F_SETFL, O_ASYNC) == 0) {
    enable();
  }
}

void PerfEvent::enable() const { ioctl(descriptor_, PERF_EVENT_IOC_ENABLE, 0); }

void PerfEvent::stop() const { ioctl(descriptor_, PERF_EVENT_IOC_DISABLE, 0); }

}  // namespace belay::sources
