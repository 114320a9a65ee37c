#pragma once

#include <string>
#include <vector>

#include "agent/profile/symbols/symbols.h"
#include "safety/address.h"
#include "safety/result.h"

namespace belay::control {

// The one function or variable of this process that has the name, as NameMatcher takes it. The error
// has near matches, or those to choose from.
Result<Address> look_up_symbol(const std::string& name, const std::vector<profile::Module>& modules,
                               const profile::SymbolSearch& search);

}  // namespace belay::control
