#pragma once

namespace belay::native {

// It is on the stack.
void add_return_address(auto& /*memory*/, const ModuleTable& /*modules*/, const Rule& /*rule*/,
                        Cursor& /*at*/) {}

}  // namespace belay::native
