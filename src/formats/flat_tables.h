#pragma once

// FlatBuffers, read and written in place. The library's builder and verifier both need a whole file in
// memory, which would hold each weight twice. Fields are numbered in the order of their declaration.

#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "formats/byte_source.h"
#include "memory/account.h"

namespace tenon::core {

/// Checks every offset, and throws kInvalidArgument for one that leads outside the source.
class FlatReader {
 public:
  /// The position of a table, a string or a vector. 0 stands for an absent one, which reads as empty.
  using Place = uint64_t;

  /// Strings and lists are added to `charge`.
  FlatReader(SeekableBytes& source, Charge& charge) : source_(source), charge_(charge) {}

  void read(uint64_t position, std::span<std::byte> target);

  template <typename T>
  T at(uint64_t position) {
    T value{};
    read(position, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  Place root() { return follow(0); }

  template <typename T>
  T scalar(Place table, int field, T fallback = {}) {
    const uint64_t position = find(table, field);
    return position == 0 ? fallback : at<T>(position);
  }

  Place child(Place table, int field);
  std::string string(Place table, int field);

  uint32_t length(Place vector) { return vector == 0 ? 0 : at<uint32_t>(vector); }
  static uint64_t first_element(Place vector) { return vector + sizeof(uint32_t); }
  void for_tables(Place table, int field, FunctionRef<void(Place)> visit);
  void require_room(uint64_t position, uint64_t bytes) const;

 private:
  Place follow(uint64_t position) { return position + at<uint32_t>(position); }
  uint64_t find(Place table, int field);

  SeekableBytes& source_;
  Charge& charge_;
  int64_t tables_read_ = 0;
};

/// Writes from the root down. Each thing is made for a slot that waits for its offset.
class FlatWriter {
 public:
  using Slot = size_t;
  static constexpr Slot kRoot = 0;

  struct Table {
    size_t directory;
    size_t position;
  };

  /// `preamble` comes after the root's offset, and starts with the file's identifier.
  explicit FlatWriter(std::string_view preamble)
      : head_(std::string(sizeof(uint32_t), 0) + std::string(preamble)) {}

  Table table(Slot slot, int fields);
  Slot field(Table table, int index);

  template <typename T>
  void scalar(Table table, int index, T value) {
    put(field(table, index), value);
  }

  void string(Slot slot, std::string_view text);
  void numbers(Slot slot, std::span<const int64_t> values);
  void list(Slot slot, size_t count, FunctionRef<void(size_t, Slot)> write_item);
  /// The bytes are borrowed until `finish`.
  void blob(Slot slot, std::span<const std::byte> bytes) { blobs_.emplace_back(slot, bytes); }

  template <typename T>
  void put(size_t position, T value) {
    std::memcpy(&head_[position], &value, sizeof(T));
  }

  /// What `finish` will write.
  uint64_t size() const;
  void finish(FunctionRef<void(std::span<const std::byte>)> write);

 private:
  /// Returns where the elements start, which is aligned for any of them.
  size_t start_vector(Slot slot, size_t count, size_t bytes);

  std::string head_;
  std::vector<std::pair<Slot, std::span<const std::byte>>> blobs_;
};

}  // namespace tenon::core
