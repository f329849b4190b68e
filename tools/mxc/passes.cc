#include <memory>

#include "compiler/blame/pass_list.h"
#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {

Action define_passes(Arguments& arguments) {
  const auto options = std::make_shared<CompileOptions>();
  add_extensions(arguments, *options);

  return [options](Console& console) {
    console.show(list_passes(*options));
    return ExitStatus::kDone;
  };
}

}  // namespace mxc::cli
