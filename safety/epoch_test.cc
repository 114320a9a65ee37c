#include "safety/epoch.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

#include "safety/dictionary.h"
#include "safety/mapping.h"
#include "safety/standalone_fault_handler.h"
#include "safety/test_signals.h"

namespace belay {
namespace {

TEST(Epochs, OnlyPinsFromBeforeRetirementKeepAnObject) {
  Epochs epochs;
  Reclaimer reclaimer(epochs);
  auto object = std::make_shared<int>();
  const std::weak_ptr watch = object;
  std::unique_ptr<Pin> early(new Pin(epochs.pin()));
  reclaimer.retire(std::move(object));
  const Pin late = epochs.pin();
  EXPECT_EQ(reclaimer.reclaim(), 1);
  EXPECT_FALSE(watch.expired());
  early.reset();
  EXPECT_EQ(reclaimer.reclaim(), 0);
  EXPECT_TRUE(watch.expired());
}

TEST(Epochs, APinWithoutASlotReachesNothing) {
  Epochs epochs;
  int value = 0;
  Published<int> published;
  published.publish(&value);
  std::vector<std::unique_ptr<Pin>> pins;
  for (size_t i = 0; i < Epochs::kSlots; ++i) {
    ASSERT_EQ(published.get(*pins.emplace_back(new Pin(epochs.pin()))), &value);
  }
  EXPECT_EQ(published.get(epochs.pin()), nullptr);
  EXPECT_EQ(published.get(epochs.owner_pin()), &value);
  pins.pop_back();
  EXPECT_EQ(published.get(epochs.pin()), &value);
}

// Readers, in threads and in signal handlers, against a thread that replaces and frees what they read.
class RotationTest : public testing::Test {
 protected:
  struct Generation {
    Mapping mapping;
    Dictionary dictionary;
    uint64_t serial;
  };

  RotationTest() {
    install_standalone_fault_handler();
    rotate();
  }

  // Returns how many generations readers hold.
  size_t rotate() {
    Mapping mapping = *mapper_.map(Dictionary::kLeastBytes);
    const Dictionary dictionary(mapping.bytes());
    auto next = std::make_shared<Generation>(Generation{std::move(mapping), dictionary, ++serial_});
    published_.publish(next.get());
    reclaimer.retire(std::exchange(current_, std::move(next)));
    return reclaimer.reclaim();
  }

  // Runs `meanwhile` between storing the generation's serial in it and reading that back.
  template <typename Meanwhile>
  void use_generation(Meanwhile meanwhile) {
    const Pin pin = epochs_.pin();
    const Generation& generation = *published_.get(pin);
    const uint64_t serial = generation.serial;
    const auto id = generation.dictionary.intern(pin, {}, std::as_bytes(std::span(&serial, 1)));
    meanwhile();
    uint64_t stored = 0;
    const bool read =
        id && generation.dictionary.read(pin, *id, std::as_writable_bytes(std::span(&stored, 1)));
    if (!read || stored != serial || generation.serial != serial) wrong_reads.fetch_add(1, kUnordered);
  }

  // The tests' own counters must not order anything, or they would hide a race from ThreadSanitizer.
  static constexpr auto kUnordered = std::memory_order_relaxed;

  static void wait_for(const std::atomic<int>& counter, int value) {
    while (counter.load(kUnordered) < value) std::this_thread::yield();
  }

 private:
  Budget budget_{SIZE_MAX};
  Mapper mapper_{budget_};
  Epochs epochs_;
  Published<Generation> published_;
  std::shared_ptr<Generation> current_;
  uint64_t serial_ = 0;

 protected:
  Reclaimer reclaimer{epochs_};
  std::atomic<int> wrong_reads = 0;
};

TEST_F(RotationTest, APinOutlastsThoseOfTheHandlersThatInterruptIt) {
  std::atomic<int> arrived = 0;
  std::atomic<int> released = 0;
  const auto pause = [&] { wait_for(released, arrived.fetch_add(1, kUnordered) + 1); };
  const auto pause_around = [&](int signal) {
    use_generation([&] {
      pause();
      raise(signal);
      pause();
    });
  };
  const ScopedHandler<SIGUSR2> inner([&](ucontext_t&) { use_generation(pause); });
  const ScopedHandler<SIGUSR1> outer([&](ucontext_t&) { pause_around(SIGUSR2); });
  std::thread reader(pause_around, SIGUSR1);

  // The outermost pin is the oldest, so it holds all that is retired until it goes.
  for (int stop = 1; stop <= 5; ++stop) {
    wait_for(arrived, stop);
    EXPECT_EQ(rotate(), stop);
    released.store(stop, kUnordered);
  }
  reader.join();
  EXPECT_EQ(wrong_reads, 0);
  EXPECT_EQ(reclaimer.reclaim(), 0);
}

TEST_F(RotationTest, SignalsRaceAgainstRotation) {
  constexpr int kLeastSignals = 500;
  constexpr int kLeastFrees = 500;
  std::atomic<int> nested_uses = 0;
  const ScopedHandler<SIGUSR2> inner(
      [&](ucontext_t&) { use_generation([&] { nested_uses.fetch_add(1, kUnordered); }); });
  const ScopedHandler<SIGUSR1> outer([&](ucontext_t&) { use_generation([] { raise(SIGUSR2); }); });
  const auto read = [&](const std::stop_token& stop) {
    for (int turn = 1; !stop.stop_requested(); ++turn) {
      use_generation([] {});
      if (turn % 64 == 0) usleep(1);
    }
  };
  {
    std::array readers = {std::jthread(read), std::jthread(read)};
    for (int frees = 0; frees < kLeastFrees || nested_uses.load(kUnordered) < kLeastSignals;) {
      for (std::jthread& reader : readers) pthread_kill(reader.native_handle(), SIGUSR1);
      rotate();
      while (reclaimer.reclaim() != 0) usleep(1);
      ++frees;
    }
  }
  EXPECT_EQ(wrong_reads, 0);
}

}  // namespace
}  // namespace belay
