#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/profile/writers/byte_sink.h"

struct libdeflate_compressor;

namespace belay::control {

// A finished output, held in memory so that the worker never waits for whoever reads it. All but the first
// megabyte is compressed, since the text of a profile can be a hundred times the size of the profile.
class Spool final : public profile::ByteSink {
 public:
  ~Spool() override;

  // Whether it has dropped its bytes for lack of memory. It can then be read only if it is given a way to
  // write them again, which the reader's thread will use.
  bool overflowed() const { return overflowed_; }
  void rewrite_with(std::function<Status(profile::ByteSink&)> write) { rewrite_ = std::move(write); }

  // After flush.
  size_t size() const { return size_; }
  size_t bytes_held() const;  // With what a way to write them again is likely to hold.
  // After flush. Stops at the first failure.
  Status read(const std::function<Status(std::string_view)>& take) const;

 private:
  struct Block {
    std::string bytes;
    size_t size;  // Greater than bytes.size() when they are compressed.
  };

  Status deliver(std::string_view bytes) override;

  std::vector<Block> blocks_;
  size_t size_ = 0;
  bool overflowed_ = false;
  std::function<Status(profile::ByteSink&)> rewrite_;
  libdeflate_compressor* compressor_ = nullptr;
};

}  // namespace belay::control
