#include "compiler/blame/lit_test.h"

#include <algorithm>
#include <cctype>

#include "compiler/jobs/opt.h"
#include "ir/support/error.h"

namespace mxc {
namespace {

std::string replace_all(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) {
    result += c == from ? to : std::string_view(&c, 1);
  }
  return result;
}

// Lit finds its directives, such as "RUN:", anywhere in a line. In a quoted name the colon is
// escaped, and after a bare one, as in `%RUN: f32[]`, it is set apart.
std::string without_directives(std::string_view text) {
  std::string result;
  bool is_quoted = false;
  bool is_escaped = false;
  for (const char c : text) {
    if (c == ':' && !result.empty() && result.back() >= 'A' && result.back() <= 'Z') {
      result += is_quoted ? "\\x3a" : " :";
    } else {
      result += c;
    }
    is_quoted = is_quoted != (c == '"' && !is_escaped);
    is_escaped = c == '\\' && !is_escaped;
  }
  return result;
}

}  // namespace

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("+-./_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return std::ranges::all_of(text, is_plain) ? std::string(text)
                                             : "'" + replace_all(text, '\'', "'\\''") + "'";
}

std::string check_arguments(const CompileOptions& options, std::string_view pass,
                            double tolerance) {
  std::string text;
  for (const std::filesystem::path& plugin : options.plugins) {
    text += fmt::format("--plugin {} ", shell_word(absolute(plugin).string()));
  }
  for (const std::filesystem::path& rules : options.rule_files) {
    text += fmt::format("--rules {} ", shell_word(absolute(rules).string()));
  }
  text += fmt::format("--pass={} --check", shell_word(pass));
  return tolerance == OptJob().tolerance ? text : fmt::format("{} --tol={}", text, tolerance);
}

std::string without_substitutions(std::string_view text) { return replace_all(text, '%', "%%"); }

std::string lit_test(std::string_view arguments, std::string_view title, std::string_view ir) {
  require(arguments.find_first_of("\r\n") == std::string_view::npos,
          "a lit test cannot name a file whose path has a line break: {}", quote(arguments));
  return fmt::format("// RUN: mxc-opt %s {}\n// {}\n{}", arguments,
                     without_directives(replace_all(title, '\n', " ")), without_directives(ir));
}

}  // namespace mxc
