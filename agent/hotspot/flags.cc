#include "agent/hotspot/flags.h"

#include <algorithm>

namespace belay::hotspot {

std::optional<Flag> find_flag(Libjvm& libjvm, const Tables& tables, std::string_view name) {
  constexpr uint32_t kOriginMask = 15;
  constexpr uint64_t kMostFlags = 8192;
  const auto array = tables.address({"JVMFlag::flags", "Flag::flags"});
  const auto count = tables.address({"JVMFlag::numFlags", "Flag::numFlags"});
  const auto stride = tables.size({"JVMFlag", "Flag"});
  const auto name_field = tables.offset({"JVMFlag::_name", "Flag::_name"});
  const auto value_field = tables.offset({"JVMFlag::_addr", "Flag::_addr"});
  const auto origin_field = tables.offset({"JVMFlag::_flags", "Flag::_flags"});
  if (!array || !count || !stride || !name_field || !value_field || !origin_field) return std::nullopt;

  Address entry(libjvm.number(*array, kWordSize));
  for (uint64_t left = std::min(libjvm.number(*count, kWordSize), kMostFlags); left > 0; --left) {
    if (libjvm.text(entry + *name_field) == name) {
      return Flag{.value = Address(libjvm.number(entry + *value_field, kWordSize)),
                  .is_default = (libjvm.number(entry + *origin_field, sizeof(uint32_t)) & kOriginMask) == 0};
    }
    entry = entry + *stride;
  }
  return std::nullopt;
}

std::optional<Flag> find_flag(const Tables& tables, std::string_view name) {
  OwnLibjvm own;
  return find_flag(own, tables, name);
}

}  // namespace belay::hotspot
