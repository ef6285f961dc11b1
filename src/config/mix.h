// A mix, from the words that describe it to its task.

#ifndef P11BENCH_SRC_CONFIG_MIX_H_
#define P11BENCH_SRC_CONFIG_MIX_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "src/config/settings.h"
#include "src/model/task.h"

namespace p11bench {

// "70:aes-gcm/decrypt/256/32,2:rsa-pss/sign/4096/keys:1".
absl::StatusOr<std::vector<MixPart>> ParseMix(absl::string_view text);

// A plan's table, whose `weight` is among its entries, as one such part.
absl::StatusOr<std::string> MixPartText(const Assignments& entries,
                                        const std::string& where);

// The mix of `settings`, once for each combination of its lists.
absl::StatusOr<std::vector<Task>> ExpandMix(const Settings& settings);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_MIX_H_
