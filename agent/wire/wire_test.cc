#include "agent/wire/wire.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "agent/wire/codec.h"

namespace belay::wire {
namespace {

using std::chrono::milliseconds;

Deadline ample() { return after(std::chrono::minutes(1)); }

class Wire : public testing::Test {
 protected:
  Wire() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    near = Connection(Descriptor(ends[0]));
    far = Connection(Descriptor(ends[1]));
  }

  Connection near{Descriptor()};
  Connection far{Descriptor()};
};

Command full_command() {
  return {options::split("start,title=é,x="), "ann", 7, milliseconds(1500), FileId{1, 2}, {}};
}

TEST_F(Wire, ACommandArrivesWithItsFile) {
  Command sent = full_command();
  sent.file = Descriptor(memfd_create("session", 0));
  const std::optional<FileId> id = file_id(sent.file.get());
  ASSERT_TRUE(near.send(std::move(sent), ample()));
  const Result<Message, Failure> message = far.receive(ample());
  ASSERT_TRUE(message);
  const auto& got = std::get<Command>(*message);
  EXPECT_EQ(got.items, options::split("start,title=é,x="));
  EXPECT_EQ(got.user, "ann");
  EXPECT_EQ(got.pid, 7);
  EXPECT_EQ(got.lease, milliseconds(1500));
  EXPECT_EQ(got.destination, (FileId{1, 2}));
  EXPECT_EQ(file_id(got.file.get()), id);
}

TEST_F(Wire, OutputOfAnySizeIsSplit) {
  std::string sent;
  for (int i = 0; sent.size() < 3 * kMaxPayload; ++i) sent += std::to_string(i);
  std::jthread sender([&] { EXPECT_TRUE(near.send_output(sent, ample())); });
  std::string got;
  while (got.size() < sent.size()) got += std::get<Output>(*far.receive(ample())).bytes;
  EXPECT_TRUE(got == sent);
}

TEST_F(Wire, APeerThatStallsCostsOnlyTheDeadline) {
  EXPECT_EQ(near.receive(after(milliseconds(1))).error().kind, Failure::Kind::kTimedOut);
  EXPECT_EQ(near.send_output(std::string(16 * kMaxPayload, 'x'), after(milliseconds(1))).error().kind,
            Failure::Kind::kTimedOut);
}

TEST_F(Wire, AnAbandonedCommandIsRecognisedBeforeItIsRead) {
  ASSERT_TRUE(near.send(full_command(), ample()));
  EXPECT_TRUE(far.is_open());
  near = Connection(Descriptor());
  EXPECT_FALSE(far.is_open());
  EXPECT_EQ(far.send(Done{}, ample()).error().kind, Failure::Kind::kClosed);
}

TEST_F(Wire, AnOversizedLengthIsRefusedUnread) {
  ASSERT_EQ(write(near.fd(), "\2\xff\xff\xff\xff", 5), 5);
  EXPECT_THAT(far.receive(ample()).error().message, testing::HasSubstr("over the limit"));
}

TEST(Codec, OnlyAnExactPayloadDecodes) {
  const Message message = full_command();
  const auto type = static_cast<uint8_t>(message.index());
  const std::string payload = encode(message);
  EXPECT_TRUE(decode(type, payload));
  for (size_t size = 0; size < payload.size(); ++size)
    EXPECT_FALSE(decode(type, payload.substr(0, size))) << size;
  EXPECT_FALSE(decode(type, payload + "x"));
  EXPECT_FALSE(decode(std::variant_size_v<Message>, payload));
}

TEST(Codec, HelloKeepsItsLayout) { EXPECT_EQ(encode(Hello{1, "ab"}), std::string("\1\0\0\0\2\0\0\0ab", 10)); }

TEST(ConnectBack, FailsAtOnceWhenTheCommandHasGone) {
  EXPECT_THAT(Connection::connect_back(testing::TempDir() + "belay-gone/socket").error().message,
              testing::HasSubstr("No such file"));
  EXPECT_FALSE(Connection::connect_back(std::string(200, 'x')));
}

}  // namespace
}  // namespace belay::wire
