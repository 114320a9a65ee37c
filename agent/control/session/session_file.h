#pragma once

#include <memory>
#include <optional>

#include "agent/control/output/backlog.h"
#include "agent/control/output/output_file.h"
#include "agent/control/output/rendering.h"
#include "agent/control/session/jfrsync/jdk_chunks.h"
#include "agent/control/session/recording.h"
#include "agent/options/options.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/jfr/stream.h"

namespace belay::control {

// The file named at start. JFR grows in it as samples arrive; any other format is written whole.
class SessionFile {
 public:
  // The options and the recording outlive this.
  SessionFile(std::shared_ptr<OutputFile> file, bool rewritable, const options::Options& options,
              Recording& recording);

  const std::shared_ptr<OutputFile>& file() const { return file_; }
  bool streams() const { return streams_; }

  void add(const profile::Sample& sample);
  void add_frees();
  void add_outline(std::span<const profile::Sample> outline);
  void add_jvm_events(std::span<const profile::JvmEvent> events);
  void add_jdk_chunks(const JdkChunks& chunks);
  // The newest of them are kept until forget_jdk_chunks, for a dump and for a file that must start over.
  const JdkChunks& jdk_chunks() const { return jdk_chunks_; }
  bool has_all_jdk_chunks() const { return !jdk_chunks_dropped_; }
  void forget_jdk_chunks();
  // Before the recording's ids change.
  void forget_ids();
  // A few times a second, after a drain. Brings a JFR recording up to date. After a failure it catches up
  // from memory, as soon as the file can be written. Only a file that was destroyed starts over.
  void keep_up();
  // Brings any format up to date. After the `last` time, JFR stays as it is. See render for `busy`.
  Result<profile::Notes> write(const OutputSettings& output, bool last, bool busy);
  // After the last write. Only the first entry counts the samples.
  Backlog::Entry hand_over();

  // While the session runs: why the file is behind, and by how much. Empty and zero if it is not.
  const std::string& trouble() const { return trouble_; }
  uint64_t samples_waiting() const;

 private:
  void begin_stream();
  void catch_up();
  // Those that the stream has not had. Snapshots are written only at the end.
  void add_missing(bool snapshots);
  void add_missing_jvm_events();
  void add_missing_jdk_chunks();
  bool takes_more() const { return stream_ && (trouble_.empty() || completes_); }
  void flush();
  bool notice_failure();
  void mend();
  profile::Profile contents(const OutputSettings& output) const;
  Result<profile::Notes> write_whole(const OutputSettings& output, bool last, bool busy);

  std::shared_ptr<OutputFile> file_;
  const options::Options& options_;
  Recording& recording_;
  const bool streams_;
  std::optional<profile::Spelling> filter_;
  std::optional<profile::JfrStream> stream_;
  uint64_t samples_added_ = 0;
  std::array<uint64_t, kEvents.size()> weights_added_{};
  std::array<uint64_t, 3> jvm_events_until_{};  // By family: the stream has had those before this time.
  JdkChunks jdk_chunks_;
  size_t jdk_chunks_added_ = 0;
  bool jdk_chunks_dropped_ = false;
  uint64_t caught_up_at_ = 0;
  std::shared_ptr<const Spool> last_contents_;
  OutputSettings last_output_ = options_.output;
  std::string trouble_;
  bool completes_ = false;  // At the end: its writes wait for the disk, however long that fails.
  bool handed_over_ = false;
  uint32_t attempts_ = 0;
  uint64_t rests_until_ = 0;
};

}  // namespace belay::control
