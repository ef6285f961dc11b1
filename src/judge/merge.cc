#include "src/judge/merge.h"

#include <algorithm>
#include <filesystem>
#include <list>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/setups.h"

namespace p11bench {
namespace {

std::string WithoutSource(const std::string& name, const CaseId& id) {
  return name.substr(id.source.size());
}

// A source, and what it did in the files that have it.
struct Device {
  SourceEntry entry;
  const Context* run = nullptr;
  std::set<std::string> cases{}, sweeps{};
  std::set<std::string> judged{};  // Sweeps that have a capacity.
};

Device DeviceOf(const SourceEntry& entry, const Results& file) {
  Device device{entry, &file.RunAt(entry.run)};
  device.entry.name = entry.name_in_run();
  const auto add = [&](const CaseId& id) {
    if (id.source != entry.name || id.task.algorithm.empty()) return;
    device.cases.insert(WithoutSource(id.Name(), id));
    device.sweeps.insert(WithoutSource(id.SweepName(), id));
  };
  for (const Record& record : file.records()) add(record.id);
  for (const Partial& partial : file.partials) add(partial.id);
  for (const Absence& failure : file.failed()) add(failure.id);
  for (const Capacity& capacity : file.capacities) {
    if (capacity.id.source == entry.name)
      device.judged.insert(WithoutSource(capacity.id.SweepName(), capacity.id));
  }
  return device;
}

auto IdentityOf(const Device& device) {
  const SourceEntry& entry = device.entry;
  return std::tuple(entry.name,
                    LastingDetails(entry, entry.info.high_availability == true),
                    entry.in_process ? entry.spec : "", MachineOf(*device.run),
                    device.run->ranks, device.run->dry_run);
}

// A case that was measured twice is a comparison, and a capacity is of one
// file.
bool AddsTo(const Device& known, const Device& next) {
  return IdentityOf(known) == IdentityOf(next) &&
         std::ranges::none_of(next.cases,
                              [&](const std::string& name) {
                                return known.cases.contains(name);
                              }) &&
         std::ranges::none_of(next.sweeps, [&](const std::string& name) {
           return known.sweeps.contains(name) &&
                  (known.judged.contains(name) || next.judged.contains(name));
         });
}

// Adds the file's name to a source's, or its folder's where files are named
// alike.
void TellApart(const std::vector<Device*>& namesakes) {
  if (namesakes.size() == 1) return;
  std::vector<std::string> tags;
  for (int way = 0; Distinct(tags).size() < namesakes.size(); ++way) {
    tags = Mapped(namesakes, [&](const Device* device) -> std::string {
      const std::filesystem::path path = device->run->file;
      return way == 0   ? path.stem().string()
             : way == 1 ? (std::filesystem::current_path() / path)
                              .lexically_normal()
                              .parent_path()
                              .filename()
                              .string()
             : way == 2 ? path.string()
                        : absl::StrCat(std::ranges::find(namesakes, device) -
                                       namesakes.begin() + 1);
    });
  }
  for (size_t index = 0; index < tags.size(); ++index) {
    SourceEntry& entry = namesakes[index]->entry;
    entry.given_name = entry.name;
    absl::StrAppend(&entry.name, " (", Printable(tags[index]), ")");
  }
}

// Gives the entries of one file their place among all.
struct Renamer {
  void Rename(CaseId& id,
              std::initializer_list<std::string*> own_names = {}) const {
    const std::string& source = devices.at(id.source)->entry.name;
    for (std::string* name : own_names) {
      if (name->starts_with(id.source + "/"))
        name->replace(0, id.source.size(), source);
    }
    id.source = source;
    id.run += first_run;
  }

  int first_run = 0;
  std::map<std::string, const Device*> devices{};
};

void AddMeasured(const Results& file, const Renamer& renamer, Results& merged) {
  for (const auto* list : {&file.records(), &file.withdrawn()}) {
    for (Record record : *list) {
      renamer.Rename(record.id, {&record.name, &record.mix});
      record.family = -1;
      list == &file.records() ? void(merged.Add(std::move(record)))
                              : merged.AddWithdrawn(std::move(record));
    }
  }
  for (Partial& partial : std::vector(file.partials)) {
    renamer.Rename(partial.id, {&partial.name});
    merged.partials.push_back(std::move(partial));
  }
  for (const Capacity& capacity : file.capacities)
    renamer.Rename(merged.capacities.emplace_back(capacity).id);
  for (const LeftOnToken& left : file.left_on_token)
    merged.left_on_token.emplace_back(left).source =
        renamer.devices.at(left.source)->entry.name;
  merged.unknown.insert(file.unknown.begin(), file.unknown.end());
  merged.context.complete &= file.context.complete;
}

void AddAbsences(const Results& file, const Renamer& renamer, Results& merged) {
  for (Absence& skip : std::vector(file.skipped())) {
    renamer.Rename(skip.id, {&skip.name});
    // Another file may have measured it.
    const Point& rows = merged.Repetitions(skip.name);
    if (rows.empty() || rows.front()->id.run == skip.id.run)
      merged.AddSkipped(std::move(skip));
  }
  for (Absence& failure : std::vector(file.failed())) {
    renamer.Rename(failure.id, {&failure.name, &failure.stopped_in});
    merged.AddFailed(std::move(failure));
  }
}

}  // namespace

std::string MachineOf(const Context& run) {
  return absl::StrCat(run.Value("host_name"), "\n", run.cpu_model, "\n",
                      run.usable_cores);
}

Results Merge(const std::vector<Results>& files, bool join) {
  Results merged;
  std::list<Device> devices;
  std::vector<Device*> earlier;
  std::vector<Renamer> renamers;
  for (const Results& file : files) {
    Renamer& renamer =
        renamers.emplace_back(Renamer{static_cast<int>(merged.runs.size())});
    merged.runs.insert(merged.runs.end(), file.runs.begin(), file.runs.end());
    for (const SourceEntry& entry : file.context.sources) {
      Device next = DeviceOf(entry, file);
      next.entry.run += renamer.first_run;
      const auto known = std::ranges::find_if(earlier, [&](const Device* each) {
        return join && each->entry.run < renamer.first_run &&
               AddsTo(*each, next);
      });
      Device* device = known != earlier.end()
                           ? *known
                           : earlier.emplace_back(&devices.emplace_back(next));
      device->cases.merge(next.cases);
      device->sweeps.merge(next.sweeps);
      device->judged.merge(next.judged);
      renamer.devices[entry.name] = device;
    }
  }
  for (const auto& namesakes :
       GroupBy(earlier, [](const Device* each) { return each->entry.name; }))
    TellApart(namesakes);
  merged.context = files.front().context;
  merged.context.sources = Mapped(devices, &Device::entry);
  for (size_t index = 0; index < files.size(); ++index)
    AddMeasured(files[index], renamers[index], merged);
  for (size_t index = 0; index < files.size(); ++index)
    AddAbsences(files[index], renamers[index], merged);
  return merged;
}

}  // namespace p11bench
