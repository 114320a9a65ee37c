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

  // Whether it has no bytes: it has dropped them for lack of memory, or was told to defer. It can then be
  // read only if it has a way to write them, which the reader's thread will use.
  bool deferred() const { return deferred_; }
  void defer(std::function<Status(profile::ByteSink&)> write) {
    deferred_ = true;
    rewrite_ = std::move(write);
  }

  // After flush. Zero if the bytes have never been written.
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
  bool deferred_ = false;
  std::function<Status(profile::ByteSink&)> rewrite_;
  libdeflate_compressor* compressor_ = nullptr;
};

}  // namespace belay::control
