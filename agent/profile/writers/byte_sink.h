#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "safety/result.h"

namespace belay::profile {

// Buffered output. After the first failure it drops everything, so writers check once, at the end.
class ByteSink {
 public:
  ByteSink() = default;
  ByteSink(const ByteSink&) = delete;
  ByteSink& operator=(const ByteSink&) = delete;
  virtual ~ByteSink() = default;

  void write(std::string_view bytes);
  // Delivers what is buffered, and gives the first failure so far. The destructor does not flush.
  Status flush();
  bool failed() const { return error_.has_value(); }

 protected:
  static constexpr size_t kMostPerDelivery = size_t{64} << 10;

  virtual Status deliver(std::string_view bytes) = 0;

 private:
  std::string buffer_;
  std::optional<Error> error_;
};

class StringSink final : public ByteSink {
 public:
  std::string take();

 private:
  Status deliver(std::string_view bytes) override;

  std::string text_;
};

}  // namespace belay::profile
