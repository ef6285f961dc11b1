#ifndef P11BENCH_SRC_SOURCE_REGISTRY_H_
#define P11BENCH_SRC_SOURCE_REGISTRY_H_

#include <initializer_list>
#include <map>
#include <string>

namespace p11bench {

// One source's implementations by algorithm, filled as the program starts.
template <typename Implementation>
class Registry {
 public:
  // Returns true, so that it can initialise a constant.
  static bool Add(std::initializer_list<const char*> algorithms,
                  const Implementation& implementation) {
    for (const char* algorithm : algorithms)
      Entries()[algorithm] = implementation;
    return true;
  }

  // Null if there is none.
  static const Implementation* Find(const std::string& algorithm) {
    const auto found = Entries().find(algorithm);
    return found == Entries().end() ? nullptr : &found->second;
  }

 private:
  static std::map<std::string, Implementation>& Entries() {
    static auto& entries = *new std::map<std::string, Implementation>;
    return entries;
  }
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCE_REGISTRY_H_
