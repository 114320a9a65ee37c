#include "agent/profile/writers/byte_sink.h"

#include <utility>

namespace belay::profile {

void ByteSink::write(std::string_view bytes) {
  while (!bytes.empty() && !failed()) {
    const std::string_view part = bytes.substr(0, kMostPerDelivery - buffer_.size());
    buffer_ += part;
    bytes.remove_prefix(part.size());
    if (buffer_.size() == kMostPerDelivery) (void)flush();
  }
}

Status ByteSink::flush() {
  if (!failed() && !buffer_.empty()) {
    if (const Status delivered = deliver(buffer_); !delivered) error_ = delivered.error();
  }
  buffer_.clear();
  if (error_) return *error_;
  return Ok{};
}

std::string StringSink::take() {
  (void)flush();
  return std::exchange(text_, {});
}

Status StringSink::deliver(std::string_view bytes) {
  text_ += bytes;
  return Ok{};
}

}  // namespace belay::profile
