#include "src/output/text/live.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "src/model/units.h"
#include "src/output/text/table.h"

namespace p11bench {

std::string SecondText(const Step& second, Nanos silence, const Style& style) {
  std::string text =
      second.requests == 0 ? "0/s" : FormatRate(second.ItemsPerSecond());
  if (second.max)
    absl::StrAppend(&text, second.p99 ? ", p99 " : ", max ",
                    FormatMicros(second.p99.value_or(*second.max), style));
  absl::StrAppend(&text, ", ", second.errors,
                  second.errors == 1 ? " error" : " errors");
  if (silence > 0)
    absl::StrAppend(&text, "; now no success for ",
                    silence < 10 * kSecond
                        ? absl::StrFormat("%.1f s", ToSeconds(silence))
                        : FormatLength(ToSeconds(silence)));
  return text;
}

std::string Sparkline(const std::deque<Step>& seconds, size_t width,
                      bool unicode) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::array kMarks = {".", ",", ":", "-", "=", "+", "*", "#"};
  const std::vector<Step> shown(
      seconds.end() - static_cast<ptrdiff_t>(std::min(width, seconds.size())),
      seconds.end());
  double most = 0;
  for (const Step& second : shown)
    most = std::max(most, second.ItemsPerSecond());
  std::string chart;
  for (const Step& second : shown) {
    if (second.requests == 0) {
      chart += second.errors > 0 ? "x" : "_";
      continue;
    }
    const size_t height = std::llround(7 * second.ItemsPerSecond() / most);
    chart += (unicode ? kBars : kMarks)[height];
  }
  return chart;
}

}  // namespace p11bench
