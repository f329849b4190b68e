// The command line. It keeps CLI11, which is slow to compile, out of the commands' files.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own.
class App;
}  // namespace CLI

namespace mxc::cli {

struct OptionSpec {
  std::string names;  // "-o,--output"; a name without dashes is a positional argument.
  std::string value;  // What the help calls the value.
  std::string help;
  bool required = false;
  bool repeats = false;
};

// The arguments of one command. What they refer to must last until the line is parsed.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(&app) {}

  void flag(const std::string& names, const std::string& help, std::function<void()> set);
  // `take` gets each value, and refuses one by raising an Error.
  void option(const OptionSpec& spec, const std::function<void(const std::string&)>& take);

  void path(const OptionSpec& spec, std::filesystem::path& target);
  void paths(OptionSpec spec, std::vector<std::filesystem::path>& target);

  // The arguments after the flag `name`, which starts a section of the line. Those that the section
  // does not declare are still the command's.
  Arguments section(const std::string& name, const std::string& help, std::function<void()> enter);

 private:
  CLI::App* app_;
};

class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description,
              const std::string& footer);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  // A program has either arguments of its own, or commands.
  Arguments arguments() { return Arguments(*app_); }
  Arguments add_command(const std::string& name, const std::string& summary);

  struct Request {
    std::string command;
    std::string answer;  // If the line asks for help or the version, that text and no command.
  };
  // Raises an Error for bad usage.
  Request parse(int count, const char* const* words);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace mxc::cli
