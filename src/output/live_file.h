#ifndef P11BENCH_SRC_OUTPUT_LIVE_FILE_H_
#define P11BENCH_SRC_OUTPUT_LIVE_FILE_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "src/model/timeline.h"

namespace p11bench {

// The file of --live, which gets a line of JSON for each step. A reader that is
// slow or gone never holds the run up.
class LiveFile {
 public:
  // `results` is the results file, which this must not be.
  static absl::StatusOr<std::unique_ptr<LiveFile>> Open(
      const std::string& path, const std::string& results);
  LiveFile(const LiveFile&) = delete;
  ~LiveFile();

  // Only the first line that is lost gives an error.
  absl::Status Append(const std::string& name, int repetition,
                      int64_t started_at, const Step& step);

 private:
  LiveFile(std::string path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}

  const std::string path_;
  const int descriptor_;
  bool has_failed_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_LIVE_FILE_H_
