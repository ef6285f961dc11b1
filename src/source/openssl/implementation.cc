#include "src/source/openssl/implementation.h"

#include "src/source/registry.h"

namespace p11bench::openssl {

bool Register(std::initializer_list<const char*> algorithms,
              const Implementation& implementation) {
  return Registry<Implementation>::Add(algorithms, implementation);
}

const Implementation* FindImplementation(const std::string& algorithm) {
  return Registry<Implementation>::Find(algorithm);
}

absl::Status CheckFits(const Task& task) {
  const Implementation* implementation = FindImplementation(task.algorithm);
  return implementation == nullptr || implementation->fits == nullptr
             ? absl::OkStatus()
             : implementation->fits(task);
}

PrimitiveFactory Primitives(const Recipe& recipe) {
  return [recipe](int /*worker*/) {
    return FindImplementation(recipe.task.algorithm)->make(recipe);
  };
}

}  // namespace p11bench::openssl
