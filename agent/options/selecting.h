#pragma once

// The options that make up a Selection: setters as in draft.h, and the check of them together.

#include "agent/options/draft.h"

namespace belay::options {

Status set_from(Draft& draft, std::string_view value);
Status set_to(Draft& draft, std::string_view value);
Status set_last(Draft& draft, std::string_view value);
Status add_thread(Draft& draft, std::string_view value);
Status add_label(Draft& draft, std::string_view value);

// Without an action a selection means a dump, as a format does.
Status settle_selection(Options& options);

// For an action that would ignore it.
Error selection_unheeded(const Selection& selection);

}  // namespace belay::options
