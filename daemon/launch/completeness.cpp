#include "launch/completeness.hpp"

#include <fcntl.h>

#include <algorithm>
#include <system_error>

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/file.hpp"
#include "os/glob.hpp"

namespace trainctl::launch {
namespace {

using namespace std::string_view_literals;

constexpr Bytes longest_json = 32 * mib;

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (auto place = bytes.size(); place > 0; --place)
    number = (number << 8U) | static_cast<unsigned char>(bytes[place - 1]);
  return number;
}

bool is_temporary(const std::string& name) {
  const auto words = strf(" {} ", replace_all(replace_all(replace_all(lower(name), ".", " "), "-", " "), "_", " "));
  return contains(words, " tmp ") || name.ends_with('~') ||
         std::ranges::any_of(std::array{".temp", ".part", ".partial", ".incomplete", ".lock"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

/// The record that ends the index is the last thing in the file, but for a comment whose length it gives.
bool zip_ends(int file, Bytes size) {
  constexpr std::size_t record = 22;
  const auto length = std::min<Bytes>(size, record + 0xFFFF);
  const auto tail = os::read_at(file, size - length, static_cast<std::size_t>(length));
  const auto at = tail.rfind("PK\x05\x06");
  return at != std::string::npos && at + record <= tail.size() &&
         at + record + little_endian(tail.substr(at + record - 2, 2)) == tail.size();
}

bool safetensors_end(int file, Bytes size, std::string_view head) {
  const auto header_size = little_endian(head.substr(0, 8));
  if (size < 8 || header_size > static_cast<std::uint64_t>(size - 8)) return false;
  if (header_size > longest_json) return true;
  const auto header = Json::parse(os::read_at(file, 8, header_size), nullptr, false);
  return header.is_object() && std::ranges::all_of(header, [&](const Json& tensor) {
           const auto end = tensor.is_object() ? tensor.value("/data_offsets/1"_json_pointer, Json()) : Json();
           return !end.is_number_unsigned() ||
                  end.get<std::uint64_t>() <= static_cast<std::uint64_t>(size) - 8 - header_size;
         });
}

/// The superblock gets the file's length when the file is closed.
bool hdf5_ends(Bytes size, std::string_view head) {
  if (head.size() < 52) return false;
  const int version = static_cast<unsigned char>(head[8]);
  const bool has_long_addresses = head[version < 2 ? 13 : 9] == 8;
  return !has_long_addresses ||
         little_endian(head.substr(version < 2 ? 40 + (4 * version) : 28, 8)) == static_cast<std::uint64_t>(size);
}

/// Whether the file was written to its end. Nothing where its format does not show that.
std::optional<bool> ends_as_it_should(const std::string& path, bool may_be_empty) {
  const auto file = os::open_file(path, O_RDONLY | O_NONBLOCK);
  const auto size = os::file_size(file.get());
  if (size == 0) return may_be_empty ? std::nullopt : std::optional(false);
  const auto head = os::read_at(file.get(), 0, 64);
  if (path.ends_with(".safetensors")) return safetensors_end(file.get(), size, head);
  if (path.ends_with(".json"))
    return size > longest_json ? std::nullopt : std::optional(Json::accept(os::read_all(file.get())));
  const auto begins_as = [&](std::string_view magic) { return magic.starts_with(head.substr(0, magic.size())); };
  if (begins_as("PK\x03\x04")) return zip_ends(file.get(), size);
  if (begins_as("\x89HDF\r\n\x1a\n")) return hdf5_ends(size, head);
  // PyTorch's old format is pickles and then raw tensors, so its last byte says nothing.
  const bool is_pickle = head[0] == '\x80' && (size == 1 || (head[1] >= 2 && head[1] <= 5));
  const bool is_old_pytorch = contains(head, "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20"sv);
  if (!is_pickle || is_old_pytorch) return std::nullopt;
  return os::read_at(file.get(), size - 1, 1) == ".";
}

}  // namespace

bool holds_state(const std::string& name) {
  const auto extension = name.substr(std::min(name.rfind('.'), name.size()));
  return contains(" .pt .pth .bin .ckpt .safetensors .json .pkl .h5 .npz ", strf(" {} ", extension));
}

bool is_shown_whole(const std::string& file) {
  try {
    return ends_as_it_should(file, false).value_or(false);
  } catch (const std::system_error&) {
    return false;
  }
}

bool is_complete(const std::string& path, const std::string& marker) {
  if (is_temporary(base_name(path))) return false;
  try {
    if (!os::is_folder(path)) return ends_as_it_should(path, false).value_or(true);
    const auto files = os::files_below(path);
    if (files.empty() || (!marker.empty() && std::ranges::count(files, marker) == 0)) return false;
    return std::ranges::all_of(files, [&](const std::string& name) {
      return ends_as_it_should(path_from(path, name), !holds_state(name)).value_or(true);
    });
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace trainctl::launch
