#include "attempt/log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace trainctl::attempt {
namespace {

constexpr std::int64_t largest_reserve = std::int64_t{16} * 1024 * 1024;
constexpr auto chunk = static_cast<std::int64_t>(LogWriter::max_chunk);
constexpr std::int64_t notice_room = 100;

/// The start of the ring's file. The header is rewritten after the data that it describes.
struct RingHeader {
  std::int64_t head = 0;     ///< The bytes of output that are in the log.
  std::int64_t reserve = 0;  ///< The bytes of the end that are kept.
  std::int64_t total = 0;    ///< The bytes of output so far.

  /// One chunk more than is kept, so that a write in progress never touches what a reader may rely on.
  [[nodiscard]] std::int64_t capacity() const { return reserve + chunk; }
  [[nodiscard]] std::int64_t slot_of(std::int64_t position) const { return (position - head) % capacity(); }
  [[nodiscard]] std::int64_t oldest() const { return std::max(head, total - reserve); }

  [[nodiscard]] std::string bytes() const {
    const std::array numbers{head, reserve, total};
    return {reinterpret_cast<const char*>(numbers.data()), sizeof numbers};
  }
};

constexpr std::int64_t header_size = 3 * sizeof(std::int64_t);

std::string ring_path(const std::string& log) { return log + ".end"; }

RingHeader read_header(int ring) {
  std::array<std::int64_t, 3> numbers{};
  const auto bytes = os::read_at(ring, 0, header_size);
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return {numbers[0], numbers[1], numbers[2]};
}

std::string read_ring(int ring, const RingHeader& header, std::int64_t position) {
  const auto slot = header.slot_of(position);
  const auto length = std::min({chunk, header.total - position, header.capacity() - slot});
  return length > 0 ? os::read_at(ring, header_size + slot, static_cast<std::size_t>(length)) : "";
}

std::string gap_notice(std::int64_t bytes) {
  return "\n[trainctl: " + std::to_string(bytes) + " bytes of output are left out here; see log_limit]\n";
}

}  // namespace

LogWriter::LogWriter(std::string path, std::int64_t limit)
    : path_(std::move(path)),
      log_(os::open_file(path_, O_WRONLY | O_CREAT)),
      reserve_(std::min(limit / 2, largest_reserve)),
      head_(limit - reserve_) {}

void LogWriter::append(std::string_view data) {
  const auto take = [&](std::size_t count) {
    written_ += static_cast<std::int64_t>(count);
    data.remove_prefix(count);
    return count > 0;
  };
  if (written_ < head_) take(os::write_all(log_.get(), data.substr(0, static_cast<std::size_t>(head_ - written_))));
  while (written_ >= head_ && !data.empty() && take(append_to_ring(data))) {
  }
  unwritten_ += static_cast<std::int64_t>(data.size());
}

std::size_t LogWriter::append_to_ring(std::string_view data) {
  RingHeader header{head_, reserve_, written_};
  if (!ring_) {
    try {
      os::replace_file(ring_path(path_), header.bytes());
      ring_ = os::open_file(ring_path(path_), O_WRONLY);
    } catch (const std::system_error&) {
      return 0;
    }
  }
  const auto slot = header.slot_of(written_);
  const auto part = data.substr(0, static_cast<std::size_t>(header.capacity() - slot));
  const auto count = os::write_at(ring_.get(), header_size + slot, part);
  header.total += static_cast<std::int64_t>(count);
  os::write_at(ring_.get(), 0, header.bytes());
  return count;
}

std::int64_t finish_log(const std::string& path) {
  const auto ring = os::try_open(ring_path(path), O_RDONLY);
  const auto log = os::try_open(path, O_WRONLY);
  if (!ring || !log) return 0;
  const auto header = read_header(ring.get());
  if (header.reserve <= 0) return 0;  // A reboot took the ring's content.
  auto position = header.oldest() > header.head ? header.oldest() + notice_room : header.head;
  const auto omitted = position - header.head;

  auto end = header.head;
  const auto put = [&](const std::string& piece) {
    const auto count = os::write_at(log.get(), end, piece);
    end += static_cast<std::int64_t>(count);
    return count == piece.size() && count > 0;
  };
  if (omitted > 0 && !put(gap_notice(omitted))) return omitted;
  while (position < header.total) {
    const auto piece = read_ring(ring.get(), header, position);
    if (!put(piece)) return omitted;
    position += static_cast<std::int64_t>(piece.size());
  }
  ::unlink(ring_path(path).c_str());
  return omitted;
}

std::int64_t LogReader::open() {
  if (!log_) log_ = os::try_open(path_, O_RDONLY);
  if (!log_ && os::is_shortage(errno)) os::throw_errno("open", path_);
  if (!log_) return 0;
  // The size comes first: if no ring is found afterwards, every byte up to that size is final.
  const auto size = os::file_size(log_.get());
  if (!ring_) {
    ring_ = os::try_open(ring_path(path_), O_RDONLY);
    if (ring_ && read_header(ring_.get()).reserve <= 0) ring_.reset();
  }
  return size;
}

std::string LogReader::read() {
  const auto size = open();
  const auto header = ring_ ? read_header(ring_.get()) : RingHeader{size, 0, size};
  std::string piece;
  if (position_ < header.head) {
    piece = os::read_at(log_.get(), position_, static_cast<std::size_t>(std::min(chunk, header.head - position_)));
  } else if (ring_) {
    piece = read_ring(ring_.get(), header, position_);
    if (const auto oldest = read_header(ring_.get()).oldest(); position_ < oldest) {
      const auto missed = oldest - position_;
      position_ = oldest;
      return gap_notice(missed);
    }
  }
  position_ += static_cast<std::int64_t>(piece.size());
  return piece;
}

bool LogReader::skip_to_last(std::int64_t bytes) {
  const auto size = open();
  const auto target = (ring_ ? read_header(ring_.get()).total : size) - bytes;
  if (target <= position_) return false;
  position_ = target;
  return true;
}

}  // namespace trainctl::attempt
