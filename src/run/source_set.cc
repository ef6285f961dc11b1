#include "src/run/source_set.h"

#include <algorithm>
#include <set>

#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"

namespace p11bench {
namespace {

// True only if the source shows that it has OAEP, but not with SHA-256.
bool NeedsSha1(SourceControl& source, const std::vector<Task>& tasks) {
  std::set<std::string> broken;
  for (Task task : tasks) {
    if (broken.contains(task.operation) || Interruption::requested()) continue;
    for (const char* hash : {"sha256", "sha1"}) {
      task.oaep_hash = hash;
      const absl::Status status = source.Check(task).status();
      if (status.ok()) return task.oaep_hash == "sha1";
      // Its own case will report the failure; a death says nothing of the hash.
      if (!absl::IsUnimplemented(status)) broken.insert(task.operation);
      // A module that fails only with SHA-1 has at least taken it.
      if (!absl::IsUnimplemented(status) && task.oaep_hash == "sha1")
        return true;
    }
  }
  return false;
}

}  // namespace

SourceSet::SourceSet(Fleet& fleet, const std::vector<SourceSpec>& specs) {
  for (const SourceSpec& spec : specs)
    sources_.emplace_back(fleet, sources_.size(), spec);
}

SourceSet::~SourceSet() {
  for (SourceControl& source : sources_) source.Close().IgnoreError();
}

absl::Status SourceSet::ForEach(
    const std::function<absl::Status(SourceControl&)>& step) {
  for (SourceControl& source : sources_) {
    const absl::Status status =
        Interruption::requested() ? absl::OkStatus() : step(source);
    if (Interruption::requested()) return Interrupted();
    if (!source.spec().name.empty() || sources_.size() > 1)
      RETURN_IF_ERROR(Annotate(status, source.spec().name.empty()
                                           ? source.spec().selector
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
