#include "tools/cli/arguments.h"

#include <CLI/CLI.hpp>
#include <utility>

#include "compiler/data/names.h"
#include "compiler/version.h"
#include "ir/support/error.h"

namespace mxc::cli {
namespace {

std::filesystem::path to_path(const std::string& text) {
  require(!text.empty(), "the path is empty");
  return text;
}

std::vector<std::string> command_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names.push_back(command->get_name());
  }
  return names;
}

}  // namespace

void Arguments::flag(const std::string& names, const std::string& help, std::function<void()> set) {
  app_->add_flag_callback(names, std::move(set), help)->disable_flag_override();
}

void Arguments::option(const OptionSpec& spec,
                       const std::function<void(const std::string&)>& take) {
  const std::string name = spec.names.substr(0, spec.names.find(','));
  const auto take_all = [name, take](const CLI::results_t& values) {
    for (const std::string& value : values) {
      with_context([&]() -> const std::string& { return name; }, [&] { take(value); });
    }
    return true;
  };
  CLI::Option* option = app_->add_option(spec.names, CLI::callback_t(take_all), spec.help);
  option->type_name(spec.value)->required(spec.required);
  if (spec.repeats) {
    // A repeated option takes one value each time, so that it cannot swallow the model after it.
    option->take_all()->allow_extra_args(option->get_positional());
  }
}

void Arguments::path(const OptionSpec& spec, std::filesystem::path& target) {
  option(spec, [&target](const std::string& text) { target = to_path(text); });
}

void Arguments::paths(OptionSpec spec, std::vector<std::filesystem::path>& target) {
  spec.repeats = true;
  option(spec, [&target](const std::string& text) { target.push_back(to_path(text)); });
}

// CLI11 reads it as a hidden subcommand. The flag of that name puts it in the help, and gets only
// what the subcommand does not.
Arguments Arguments::section(const std::string& name, const std::string& help,
                             std::function<void()> enter) {
  flag(name, help, [name] { fail("{} is given once, and without `=`", name); });
  CLI::App* section = app_->add_subcommand("section", help)->name(name);
  section->group("")->fallthrough()->set_help_flag();
  section->preparse_callback([enter = std::move(enter)](std::size_t /*words*/) { enter(); });
  app_->usage(fmt::format("{} {} [OPTIONS] MODEL [{} ...]", app_->get_parent()->get_name(),
                          app_->get_name(), name));
  return Arguments(*section);
}

CommandLine::CommandLine(const std::string& program, const std::string& description,
                         const std::string& footer)
    : app_(std::make_unique<CLI::App>(description, program)) {
  app_->set_version_flag("--version", fmt::format("mxc {}", version()), "Print the version");
  app_->require_subcommand(0, 1);
  app_->footer(footer);
}

CommandLine::~CommandLine() = default;

Arguments CommandLine::add_command(const std::string& name, const std::string& summary) {
  return Arguments(*app_->add_subcommand(name, summary));
}

CommandLine::Request CommandLine::parse(int count, const char* const* words) {
  const std::vector<std::string> commands = command_names(*app_);
  const std::string first = count > 1 ? words[1] : "-";
  require(commands.empty() || first.starts_with('-') || contains(commands, first),
          "there is no command {}; the commands are: {}", quote(first), quote_all(commands));
  try {
    app_->parse(count, words);
  } catch (const CLI::CallForHelp&) {
    return {.answer = app_->help()};
  } catch (const CLI::CallForVersion&) {
    return {.answer = app_->version() + '\n'};
  } catch (const CLI::ParseError& error) {
    fail("{}; see `{} {}--help`", error.what(), app_->get_name(),
         contains(commands, first) ? first + ' ' : "");
  }
  if (commands.empty()) {
    return {};
  }
  require(!app_->get_subcommands().empty(), "a command is needed: one of {}; see `mxc --help`",
          quote_all(commands));
  return {.command = app_->get_subcommands().front()->get_name()};
}

}  // namespace mxc::cli
