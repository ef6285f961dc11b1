#include "src/source/openssl/implementation.h"

#include <map>

namespace p11bench::openssl {
namespace {

std::map<std::string, Implementation>& Registry() {
  static auto& registry = *new std::map<std::string, Implementation>;
  return registry;
}

}  // namespace

bool Register(std::initializer_list<const char*> algorithms,
              const Implementation& implementation) {
  for (const char* algorithm : algorithms)
    Registry()[algorithm] = implementation;
  return true;
}

const Implementation* FindImplementation(const std::string& algorithm) {
  const auto found = Registry().find(algorithm);
  return found == Registry().end() ? nullptr : &found->second;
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
