#pragma once

#include <memory_resource>

namespace tenon::core {

/// A std::pmr hash table that only grows, with its entries side by side. One that frees them singly does so
/// in the order of their hashes, which leaves the heap so scattered that a large model loads several times
/// slower.
template <typename Table>
class GrowingTable {
 public:
  GrowingTable() = default;
  explicit GrowingTable(size_t expected) { table_.reserve(expected); }

  Table* operator->() { return &table_; }
  const Table* operator->() const { return &table_; }

 private:
  std::pmr::monotonic_buffer_resource memory_{std::pmr::new_delete_resource()};
  Table table_{&memory_};
};

}  // namespace tenon::core
