#pragma once

// What the option table looks like to people and to shells.

#include <string>
#include <string_view>

#include "agent/cli/failure.h"
#include "agent/options/table.h"

namespace belay::cli {

std::string_view heading_of(options::Group group);

// "-e, --event EVENT", an action's word or a format's; empty for a key that only an option string has.
std::string command_line_form(const options::Row& row);

std::string help_text();
Outcome<std::string> completion_script(std::string_view shell);

}  // namespace belay::cli
