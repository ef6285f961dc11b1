#include "src/model/trend.h"

#include "absl/strings/str_cat.h"
#include "src/model/units.h"

namespace p11bench {

std::string Track::Name() const {
  const char* figure = is_throughput ? ":throughput" : ":p90";
  if (is_overall()) return source + figure;
  return slo ? absl::StrCat(id.SweepName(), ":", FormatSlo(*slo))
             : id.Name() + figure;
}

}  // namespace p11bench
