#include "agent/resident/election.h"

#include <atomic>
#include <cstring>
#include <mutex>

#include "agent/resident/image.h"
#include "agent/resident/resident.h"
#include "safety/platform/loaded_code.h"
#include "safety/platform/machine.h"

namespace belay::resident {

// Every copy has a seat, and no copy is ever unloaded, so all agree on the first seat in load order. The
// resident is whoever sits there. A page of its own keeps it clear of the pages that detach_from_file copies.
struct alignas(machine::kLargestPageSize) Seat {
  std::atomic<const ResidentTable*> resident;  // First in every version.

  std::mutex joining;
  Membership membership;
  BuildName build;
};
extern "C" {
[[gnu::used]] constinit Seat belay_seat{};
}

// A note leads to the seat, because a symbol lookup would need a handle on a file that may be gone.
asm(R"(
  .pushsection .note.belay, "a", @note
  .balign 4
  .long 6, 4, 1
  .asciz "Belay"
  .balign 4
  .long belay_seat - .
  .popsection
)");

namespace {

Seat* first_seat() {
  Seat* first = &belay_seat;
  for_each_loaded_file([&](const dl_phdr_info& file) {
    const auto note = Image{file.dlpi_addr, {file.dlpi_phdr, file.dlpi_phnum}}.note({"Belay", 1});
    int32_t distance = 0;
    if (note.size() != sizeof distance) return false;
    std::memcpy(&distance, note.data(), sizeof distance);
    first = reinterpret_cast<Seat*>(reinterpret_cast<intptr_t>(note.data()) + distance);
    return true;
  });
  return first;
}

uintptr_t twin_of(const Membership& membership) {
  if (membership.resident == nullptr || !membership.compatible()) return 0;
  const BackendTable* twin = membership.resident->find_backend(membership.build);
  return twin == nullptr ? 0 : reinterpret_cast<uintptr_t>(twin->image);
}

}  // namespace

Membership join() {
  const std::scoped_lock lock(belay_seat.joining);
  Membership& membership = belay_seat.membership;
  if (membership.resident != nullptr) return membership;

  machine::detect_features();
  belay_seat.build = own_build_name();
  std::atomic<const ResidentTable*>& seated = first_seat()->resident;
  membership = {.resident = seated.load(), .build = belay_seat.build.data()};
  const uintptr_t twin = twin_of(membership);
  membership.is_spare = twin != 0;
  detach_from_file(twin);
  if (membership.resident == nullptr) {
    const ResidentTable* own = &own_table(membership.build);
    if (seated.compare_exchange_strong(membership.resident, own)) membership.resident = own;
  }
  return membership;
}

void shrink_if_spare() {
  if (join().is_spare) release_touched_code(Image::own().bias);
}

}  // namespace belay::resident
