#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "agent/native/modules.h"
#include "agent/profile/symbols/symbols.h"

namespace belay::control {

using FindSymbols = std::function<std::vector<profile::ElfSymbol>(
    const native::Module&, const std::function<bool(std::string_view)>&)>;

// As Host::find_functions.
Result<std::vector<AddressRange>> find_functions(const native::ModuleTable& modules, const FindSymbols& find,
                                                 std::string_view name);

}  // namespace belay::control
