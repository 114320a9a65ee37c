#include "agent/sources/cpu/perf_event.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "agent/resident/task.h"

namespace belay::sources {

std::unique_ptr<PerfEvent> PerfEvent::open(pid_t thread, uint64_t first_period, bool with_kernel,
                                           Budget& budget) {
  perf_event_attr attributes{};
  attributes.size = PERF_ATTR_SIZE_VER3;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes.sample_period = first_period;
  if (with_kernel) attributes.sample_type = PERF_SAMPLE_CALLCHAIN;
  attributes.disabled = 1;
  attributes.exclude_kernel = with_kernel ? 0 : 1;
  attributes.exclude_callchain_user = 1;
  attributes.wakeup_events = 1;

  auto event = std::make_unique<PerfEvent>();
  event->thread_ = thread;
  event->descriptor_ =
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC));
  // The kernel opens an event on a thread of any process that we may trace, and the signal would end that
  // one.
  if (event->descriptor_ < 0 || resident::has_ended(thread)) return nullptr;
  if (!with_kernel) return event;

  void* ring = mmap(nullptr, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event->descriptor_, 0);
  if (ring == MAP_FAILED) return nullptr;
  event->ring_ = static_cast<perf_event_mmap_page*>(ring);
  event->budget_ = &budget;
  budget.take(ring_bytes());
  return event;
}

PerfEvent::~PerfEvent() {
  const int reason = errno;
  if (ring_ != nullptr) {
    munmap(ring_, ring_bytes());
    budget_->give_back(ring_bytes());
  }
  if (descriptor_ >= 0) {
    stop();  // A child process between fork and exec keeps the event alive.
    close(descriptor_);
  }
  errno = reason;
}

void PerfEvent::start(int signal) const {
  const f_owner_ex owner{.type = F_OWNER_TID, .pid = thread_};
  if (fcntl(descriptor_, F_SETSIG, signal) == 0 && fcntl(descriptor_, F_SETOWN_EX, &owner) == 0 &&
      fcntl(descriptor_, F_SETFL, O_ASYNC) == 0) {
    ioctl(descriptor_, PERF_EVENT_IOC_ENABLE, 0);
  }
}

void PerfEvent::stop() const { ioctl(descriptor_, PERF_EVENT_IOC_DISABLE, 0); }

}  // namespace belay::sources
