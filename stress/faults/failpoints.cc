#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "safety/failpoint.h"
#include "stress/faults/faults.h"

namespace belay {

using faults::draw;
using faults::Kind;

void pass_failpoint(Failpoint point) {
  if (point == Failpoint::kReclamationStep) {
    // Most pauses are short. A few outlast a whole restart.
    const uint64_t bits = draw(Kind::kPause);
    const uint64_t longest = (bits >> 60) == 0 ? 400'000'000 : 5'000'000;
    const timespec pause{.tv_nsec = static_cast<long>(bits % longest)};
    if (pause.tv_nsec != 0) syscall(SYS_nanosleep, &pause, nullptr);
    return;
  }
  if (point == Failpoint::kWildPointerInCapture) return faults::stray(Kind::kWildPointerInCapture);
  faults::choose_failing_reads();
  faults::stray(Kind::kWildPointerInWorker);
}

void garble_read(void* bytes, size_t size) {
  if (const uint64_t bits = draw(Kind::kGarbledRead); bits != 0 && size != 0) {
    static_cast<uint8_t*>(bytes)[(bits >> 16) % size] ^= 1U << ((bits >> 8) % 8);
  }
}

}  // namespace belay
