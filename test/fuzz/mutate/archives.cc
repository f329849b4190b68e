#include <algorithm>
#include <cstdlib>

#include "test/fuzz/mutate/mutators.h"
#include "test/fuzz/mutate/zip.h"

namespace mxc::fuzz {
namespace {

// Changes a number in a member's header, in the directory or in the record at the end.
void change_record(std::string& archive, Chance& chance) {
  constexpr std::size_t kLongestRecord = 46;
  const std::size_t record = archive.rfind("PK", chance.below(archive.size() + 1));
  if (record != std::string::npos) {
    chance.change_integer(archive, record + (2 * chance.below(kLongestRecord / 2)),
                          chance.one_in(2) ? 2 : 4);
  }
}

void change_directory(Members& members, const Members& others, Chance& chance) {
  Member& member = chance.pick(members);
  switch (chance.below(4)) {
    case 0:
      member.deflated = !member.deflated;
      break;
    case 1:
      member.claimed_size = chance.integer(std::ssize(member.contents));
      break;
    case 2:
      chance.scramble(member.name);
      break;
    default:
      chance.change_list(members, others);
  }
}

using MemberMutator = void(Members& members, const Members& others, Chance& chance);

// One change in `rarity` is to the container.
std::string mutate_archive(std::string_view file, std::string_view donor, Chance& chance,
                           MemberMutator& change_member, std::size_t rarity) {
  Members members = unzip(file);
  const bool changes_container = chance.one_in(rarity);
  if (members.empty() || (changes_container && chance.one_in(2))) {
    std::string bytes(file);
    chance.one_in(2) ? chance.scramble(bytes) : change_record(bytes, chance);
    return bytes;
  }
  (changes_container ? change_directory : change_member)(members, unzip(donor), chance);
  return zip(members);
}

void change_torch_member(Members& members, const Members& others, Chance& chance) {
  const std::string_view ending = chance.one_in(8) ? "weights_config.json" : "/model.json";
  const auto is_wanted = [&](const Member& member) { return member.name.ends_with(ending); };
  const auto member = std::ranges::find_if(members, is_wanted);
  const auto other = std::ranges::find_if(others, is_wanted);
  if (member == members.end() || other == others.end() || chance.one_in(32)) {
    chance.scramble(chance.pick(members).contents);
  } else {
    member->contents = mutate_text(member->contents, other->contents, chance);
  }
}

// The bytes of data that an .npy header asks for: the product of its numbers, such as
// 4 · 2 · 3 for {'descr': '<f4', 'shape': (2, 3)}. The product wraps, as a careless reader's would.
std::size_t data_size(const std::string& header) {
  std::size_t size = 1;
  for (std::size_t place = 0;
       (place = header.find_first_of("0123456789", place)) < header.size();) {
    char* end = nullptr;
    size *= std::strtoull(&header[place], &end, 10);
    place = end - header.data();
  }
  return size;
}

void change_array(Members& members, const Members& others, Chance& chance) {
  constexpr std::size_t kVersionAt = 6;
  constexpr std::size_t kLengthAt = 8;
  constexpr std::size_t kLargestData = 4096;
  const auto header_of = [](std::string_view array) {
    array.remove_prefix(std::min(array.find('{', kLengthAt + 2), array.size()));
    return array.substr(0, array.find('\n') + 1);
  };
  Member& member = chance.pick(members);
  const std::string_view old = header_of(member.contents);
  if (old.empty() || others.empty() || chance.one_in(4)) {
    chance.scramble(member.contents);
    return;
  }
  const std::string header = mutate_text(old, header_of(chance.pick(others).contents), chance);
  const std::string prefix = member.contents.substr(0, kLengthAt) +
                             little_endian(header.size(), member.contents[kVersionAt] == 1 ? 2 : 4);
  std::string data = member.contents.substr(old.data() + old.size() - member.contents.data());
  if (const std::size_t size = data_size(header); size <= kLargestData) {
    data.resize(size, '\2');
  } else {
    member.claimed_size = prefix.size() + header.size() + size;
  }
  member.contents = prefix + header + data;
}

}  // namespace

std::string mutate_pt2(std::string_view file, std::string_view donor, Chance& chance) {
  return mutate_archive(file, donor, chance, change_torch_member, 12);
}

std::string mutate_npz(std::string_view file, std::string_view donor, Chance& chance) {
  return mutate_archive(file, donor, chance, change_array, 3);
}

}  // namespace mxc::fuzz
