// Lists that keep the order in which their items first appear, which is the
// plan's.

#ifndef P11BENCH_SRC_BASE_GROUPS_H_
#define P11BENCH_SRC_BASE_GROUPS_H_

#include <functional>
#include <map>
#include <set>
#include <vector>

namespace p11bench {

// The items, in groups that have the same `key`.
template <typename Item, typename Key>
std::vector<std::vector<Item>> GroupBy(const std::vector<Item>& items,
                                       Key key) {
  std::map<std::decay_t<std::invoke_result_t<Key, const Item&>>, size_t>
      positions;
  std::vector<std::vector<Item>> groups;
  for (const Item& item : items) {
    const auto [position, is_new] =
        positions.emplace(std::invoke(key, item), groups.size());
    (is_new ? groups.emplace_back() : groups[position->second]).push_back(item);
  }
  return groups;
}

template <typename Item>
std::vector<Item> Distinct(std::vector<Item> items) {
  std::set<Item> seen;
  std::erase_if(items,
                [&](const Item& item) { return !seen.insert(item).second; });
  return items;
}

// What `function` gives for each item.
template <typename Items, typename Function>
auto Mapped(const Items& items, Function function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *items.begin()))>>
      results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

template <typename Item, typename Test>
std::vector<Item> Filtered(std::vector<Item> items, Test test) {
  std::erase_if(items,
                [&](const Item& item) { return !std::invoke(test, item); });
  return items;
}

// The first item and the last, if they are two.
template <typename Item>
std::vector<Item> Ends(std::vector<Item> items) {
  if (items.size() > 2) items.erase(items.begin() + 1, items.end() - 1);
  return items;
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_GROUPS_H_
