#include "agent/control/output/spool.h"

#include <libdeflate.h>

#include <memory>

#include "agent/control/shared_state.h"

namespace belay::control {
namespace {

class PassingSink final : public profile::ByteSink {
 public:
  explicit PassingSink(const std::function<Status(std::string_view)>& take) : take_(take) {}

 private:
  Status deliver(std::string_view bytes) override { return take_(bytes); }

  const std::function<Status(std::string_view)>& take_;
};

}  // namespace

Spool::~Spool() { libdeflate_free_compressor(compressor_); }

Status Spool::deliver(std::string_view bytes) {
  constexpr size_t kPlainBytes = size_t{1} << 20;
  size_ += bytes.size();
  deferred_ = deferred_ || memory_budget().available() < memory_budget().limit() / 16;
  if (deferred_) {
    blocks_.clear();
    return Ok{};
  }
  if (size_ > kPlainBytes && compressor_ == nullptr) compressor_ = libdeflate_alloc_compressor(1);
  Block& block = blocks_.emplace_back(Block{std::string(bytes), bytes.size()});
  if (compressor_ == nullptr || bytes.empty()) return Ok{};
  const size_t packed = libdeflate_deflate_compress(compressor_, bytes.data(), bytes.size(),
                                                    block.bytes.data(), bytes.size() - 1);
  block.bytes = packed == 0 ? std::string(bytes) : block.bytes.substr(0, packed);
  return Ok{};
}

size_t Spool::bytes_held() const {
  size_t bytes = deferred_ ? memory_budget().limit() / 2 : 0;
  for (const Block& block : blocks_) bytes += block.bytes.capacity();
  return bytes;
}

Status Spool::read(const std::function<Status(std::string_view)>& take) const {
  if (deferred_) {
    PassingSink sink(take);
    return rewrite_(sink);
  }
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string plain;
  for (const Block& block : blocks_) {
    const bool packed = block.size != block.bytes.size();
    plain.resize(packed ? block.size : 0);
    if (packed &&
        (decompressor == nullptr ||
         libdeflate_deflate_decompress(decompressor.get(), block.bytes.data(), block.bytes.size(),
                                       plain.data(), plain.size(), nullptr) != LIBDEFLATE_SUCCESS)) {
      return Error{"the output cannot be unpacked"};
    }
    if (Status taken = take(packed ? plain : block.bytes); !taken) return taken;
  }
  return Ok{};
}

}  // namespace belay::control
