#pragma once

#include "agent/profile/test_support.h"

namespace belay::profile::test {

// Adds a request's samples, at times in milliseconds from its start.
struct Request {
  Profile& profile;
  uint64_t start_ms;
  uint64_t strand;
  uint32_t os_id = 100;

  // The frames go on top of a/Server.serve. Wall and cpu samples count a tick for each 10 ms.
  void add(record::Event event, uint64_t from, uint64_t length, std::vector<std::string> frames,
           std::string_view class_name = "") const;
  void runs(uint64_t from, uint64_t length, std::vector<std::string> frames) const;
  void end(std::string_view name, uint64_t length) const;
  Request unmounted() const { return {profile, start_ms, strand, record::kUnmountedThreads}; }
};

// 300 requests run for 10 ms in Shop.render. Among them, and overlapping one another:
// 12 of 500 ms wait 400 ms for a Stock in Shop.reserve, which Shop.audit holds, and sleep 60 ms in
// Shop.retry; 2 of 300 ms wait 280 ms for a HikariPool under Orders.find; 1 of 250 ms reads for 240 ms under
// Orders.save.
Profile requests();

}  // namespace belay::profile::test
