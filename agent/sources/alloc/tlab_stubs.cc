#include "agent/sources/alloc/tlab_stubs.h"

#include <algorithm>
#include <array>
#include <string>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/reader.h"
#include "safety/platform/machine.h"
#include BELAY_FOR_PROCESSOR(tlab_stubs)

namespace belay::sources {
namespace {

struct AllocationStub {
  std::string_view name;
  StubShape shape;
};

constexpr std::array<AllocationStub, 4> kAllocationStubs = {{
    {"fast_new_instance Runtime1 stub", cpu::kInstanceStub},
    {"fast_new_instance_init_check Runtime1 stub", cpu::kInstanceStub},
    {"new_type_array Runtime1 stub", cpu::kArrayStub},
    {"new_object_array Runtime1 stub", cpu::kArrayStub},
}};

// Empty if it cannot be read.
std::string bytes_at(Address from, size_t size) {
  std::string bytes(size, '\0');
  return SafeAccess().copy(from, bytes.data(), size) ? bytes : std::string();
}

void jump_to_slow_path(const StubShape& stub, Address entry, size_t size) {
  const std::string code = bytes_at(entry, size);
  const std::string landmark = std::string(stub.before_slow_path).append(cpu::kOpenFrame);
  const size_t found = code.find(landmark);
  if (!code.starts_with(stub.opening) || found == std::string::npos || found != code.rfind(landmark)) return;
  uint8_t* first = &hotspot::static_value<uint8_t>(entry);
  uint8_t* end = std::ranges::copy(cpu::jump_forward(found + stub.before_slow_path.size()), first).out;
  __builtin___clear_cache(reinterpret_cast<char*>(first), reinterpret_cast<char*>(end));
}

}  // namespace

void forbid_c1_refills(void* libjvm) {
  const auto tables = hotspot::Tables::read(libjvm);
  if (const auto flag = tables ? hotspot::find_flag(*tables, "FastTLABRefill") : std::nullopt)
    hotspot::static_value<bool>(flag->value) = false;
}

void route_c1_refills_through_jvm(const hotspot::Vm& vm) {
  constexpr int64_t kFirstStubs = 16;  // The table has twice as many.
  constexpr int64_t kLargestStub = 4096;
  const auto table = vm.tables().address({"Runtime1::_blobs"});
  if (!table || vm.flag<bool>("FastTLABRefill") != true) return;
  const hotspot::Layout::Blob& fields = vm.layout().blob;
  for (int64_t index = 0; index < kFirstStubs; ++index) {
    hotspot::Reader<SafeAccess> read;
    const Address blob = read.word(*table + (index * static_cast<int64_t>(sizeof(Address))));
    if (!blob) continue;
    const Address name = read.word(blob + fields.name);
    const Address entry = read.place(blob, fields.code);
    const int64_t size = (blob + read.i32(blob + fields.size)) - entry;
    if (read.failed() || size <= 0 || size > kLargestStub) continue;
    for (const AllocationStub& stub : kAllocationStubs) {
      if (bytes_at(name, stub.name.size()) == stub.name) jump_to_slow_path(stub.shape, entry, size);
    }
  }
}

}  // namespace belay::sources
