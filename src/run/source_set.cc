#include "src/run/source_set.h"

#include <algorithm>
#include <set>

#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/run/console.h"

namespace p11bench {
namespace {

// True only if the source shows that it has OAEP, but not with SHA-256.
bool NeedsSha1(SourceControl& source, const std::vector<Task>& tasks) {
  // Too few for the source to be given up before its first case.
  int deaths_left = 3;
  // A death says nothing of the hash, so it earns one more try.
  const auto check = [&](Task task, const char* hash) {
    task.oaep_hash = hash;
    absl::Status status;
    for (int tries = 0; tries < 2; ++tries) {
      status = source.Check(task).status();
      if (!absl::IsAborted(status)) break;
      source.Blame(task, status);
      --deaths_left;
    }
    return status;
  };
  std::set<std::string> broken;
  for (const Task& task : tasks) {
    if (deaths_left <= 0 || Interruption::requested()) break;
    if (broken.contains(task.operation)) continue;
    const absl::Status sha256 = check(task, "sha256");
    if (sha256.ok()) return false;
    const absl::Status sha1 = check(task, "sha1");
    // A module that refuses SHA-256 and fails with SHA-1 has at least taken it.
    if (sha1.ok() ||
        (absl::IsUnimplemented(sha256) && !absl::IsUnimplemented(sha1)))
      return true;
    // Its own case will report the failure.
    if (!absl::IsUnimplemented(sha256)) broken.insert(task.operation);
  }
  return false;
}

}  // namespace

SourceSet::SourceSet(Fleet& fleet, const std::vector<SourceSpec>& specs) {
  for (const SourceSpec& spec : specs)
    sources_.emplace_back(fleet, sources_.size(), spec);
}

SourceSet::~SourceSet() {
  for (SourceControl& source : sources_) {
    if (const absl::Status closed = source.Close(); !closed.ok())
      Complain(absl::StrCat(source.spec().name, ": ", closed.message()));
  }
}

absl::Status SourceSet::ForEach(
    const std::function<absl::Status(SourceControl&)>& step) {
  for (SourceControl& source : sources_) {
    const absl::Status status =
        Interruption::requested() ? absl::OkStatus() : step(source);
    if (Interruption::requested()) return Interrupted();
    if (!source.spec().name.empty() || sources_.size() > 1)
      RETURN_IF_ERROR(Annotate(status, source.spec().name.empty()
                                           ? source.spec().address
                                           : source.spec().name));
    RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::Status SourceSet::Attach() {
  RETURN_IF_ERROR(ForEach(&SourceControl::ReadPin));
  RETURN_IF_ERROR(ForEach(&SourceControl::Attach));
  std::vector<SourceSpec> specs = Specs();
  for (size_t index = 0; index < specs.size(); ++index) {
    if (specs[index].name.empty())
      specs[index].name =
          NameFromLabel(sources_[index].info().details.at("token"));
  }
  RETURN_IF_ERROR(MakeNamesUnique(specs));
  for (size_t index = 0; index < specs.size(); ++index)
    sources_[index].Rename(specs[index].name);
  return absl::OkStatus();
}

absl::Status SourceSet::LogIn() {
  const bool only_one =
      std::count_if(sources_.begin(), sources_.end(),
                    std::mem_fn(&SourceControl::lacks_pin)) == 1;
  RETURN_IF_ERROR(ForEach([&](SourceControl& source) {
    return source.lacks_pin() ? source.AskForPin(only_one) : absl::OkStatus();
  }));
  return ForEach([](SourceControl& source) { return source.LogIn(); });
}

std::string SourceSet::AgreeOnHash(const Plan& plan,
                                   std::vector<std::string>& lacking) {
  std::vector<std::vector<Task>> tasks(sources_.size());
  bool needed = false;
  for (const SeriesGroup& group : plan.groups) {
    for (const Series& series : group) {
      if (series.base.task.oaep_hash != kAutoHash) continue;
      needed = true;
      tasks[series.source_index].push_back(series.base.task);
    }
  }
  if (!needed) return "";
  for (size_t index = 0; index < sources_.size(); ++index) {
    if (NeedsSha1(sources_[index], tasks[index]))
      lacking.push_back(sources_[index].spec().name);
  }
  return lacking.empty() ? "sha256" : "sha1";
}

std::vector<SourceSpec> SourceSet::Specs() const {
  std::vector<SourceSpec> specs;
  for (const SourceControl& source : sources_) specs.push_back(source.spec());
  return specs;
}

}  // namespace p11bench
