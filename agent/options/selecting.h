#pragma once

// The options that make up a Selection: setters as in draft.h, and the check of them together.

#include "agent/options/draft.h"

namespace belay::options {

Status set_from(Draft& draft, std::string_view value);
Status set_to(Draft& draft, std::string_view value);
Status set_last(Draft& draft, std::string_view value);
Status add_thread(Draft& draft, std::string_view value);
Status add_label(Draft& draft, std::string_view value);
Status set_slower_than(Draft& draft, std::string_view value);

// For a session that is started to explain slow spans, and names no event.
void add_events_for_spans(Options& options);

// What of it a start cannot have.
bool selects_more_than_spans(const Selection& selection);

// Without an action a selection means a dump, as a format does.
Status settle_selection(Options& options);

// For an action that would ignore it.
Error selection_unheeded(const Selection& selection);

}  // namespace belay::options
