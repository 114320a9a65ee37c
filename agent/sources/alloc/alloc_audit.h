#pragma once

#include <map>
#include <utility>

#include "agent/sources/alloc/alloc_meters.h"
#include "agent/sources/alloc/tlab.h"
#include "agent/sources/host.h"

namespace belay::sources {

// Checks allocation samples against the JVM's count of each thread's bytes. It records as [unsampled] the
// bytes that had no chance of a sample, and the weight of samples that were lost. It never makes up for a
// thread's bad luck, which its good luck would not offset. For the worker.
class AllocAudit {
 public:
  AllocAudit(const Host& host, const Tlabs& tlabs, Meters& meters, uint64_t interval)
      : host_(host), tlabs_(tlabs), meters_(meters), interval_(interval) {}

  // The audit's own samples have no object, and so no size.
  void count_recorded(pid_t thread, uint64_t weight, uint64_t size) {
    Account& account = accounts_[thread];
    (size == 0 ? account.own : account.samples).recorded += weight;
    account.in_use = true;
  }

  // Unless it `settles`, it leaves the bytes that a later sample may yet stand for.
  void look(bool settles);
  // By the JVM's count, in the looks since the last call.
  uint64_t take_bytes_seen() { return std::exchange(bytes_seen_, 0); }

 private:
  struct Weights {
    uint64_t attempted = 0;
    uint64_t recorded = 0;

    uint64_t take_lost() { return excess(attempted, std::exchange(recorded, std::max(attempted, recorded))); }
  };

  struct Account {
    Weights samples;
    Weights own;
    uint64_t missed = 0;
    bool in_use = false;  // Since the last look began.
  };

  std::optional<uint64_t> position_of(const Meter& meter, Address java_thread) const;
  uint64_t take_waiting(Meter& meter, uint64_t position, bool ended) const;
  uint64_t round_to_interval(uint64_t bytes);
  void record_missed(pid_t thread, uint64_t bytes) const;
  void close_idle_accounts();

  const Host& host_;
  const Tlabs& tlabs_;
  Meters& meters_;
  const uint64_t interval_;
  std::map<pid_t, Account> accounts_;
  uint64_t small_change_ = 0;
  uint64_t bytes_seen_ = 0;
};

}  // namespace belay::sources
