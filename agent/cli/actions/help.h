#pragma once

// What the tables of actions and options look like to people and to shells.

#include <string>
#include <string_view>
#include <vector>

#include "agent/cli/base/failure.h"
#include "agent/options/table.h"

namespace belay::cli {

// A row for each action, and then the options.
std::vector<options::Row> documented_rows();
std::vector<std::string_view> keys_of(options::Group group);
std::string_view heading_of(options::Group group);

// "-e, --event EVENT", an action's word or a format's; empty for a key that only an option string has.
std::string command_line_form(const options::Row& row);

std::string help_text();
Outcome<std::string> completion_script(std::string_view shell);

}  // namespace belay::cli
