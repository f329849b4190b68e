#include "compiler/page/html.h"

#include <fmt/format.h>

#include <sstream>
#include <vector>

#include "compiler/release/digest.h"
#include "ir/text/base64.h"

namespace mxc::page {
namespace {

std::string files_ending_in(std::string_view extension) {
  std::string joined;
  for (const auto& [name, contents] : web_files()) {
    joined += name.ends_with(extension) ? contents : "";
  }
  return joined;
}

// How a Content-Security-Policy names an inline script or style.
std::string hash_source(std::string_view contents) {
  Sha256 hash;
  hash.add(std::as_bytes(std::span(contents)));
  const std::string digits = hash.finish();
  std::vector<std::byte> bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(digits.substr(i, 2), nullptr, 16)));
  }
  std::ostringstream encoded;
  text::write_base64(encoded, bytes);
  return fmt::format("'sha256-{}'", encoded.str());
}

// Only a '<' can end a script element or start a comment in it. In JSON it is always in a string.
std::string without_markup(std::string_view json) {
  std::string safe;
  for (const char c : json) {
    safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return safe;
}

}  // namespace

std::string html_with(std::string_view json) {
  const std::string style = files_ending_in(".css");
  const std::string script = "\"use strict\";\n" + files_ending_in(".js");
  return fmt::format(fmt::runtime(files_ending_in(".html")), fmt::arg("style", style),
                     fmt::arg("style_hash", hash_source(style)), fmt::arg("script", script),
                     fmt::arg("script_hash", hash_source(script)),
                     fmt::arg("data", without_markup(json)));
}

}  // namespace mxc::page
