// Puts the files of web/ and a model's data together as one page.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace mxc::page {

// The names and texts of the files in web/, with the scripts in the order in which they run.
std::span<const std::pair<std::string_view, std::string_view>> web_files();

// `json` is the page's only part that a model has a say in. The browser never reads it as markup,
// and the page's policy lets it run no script but ours, and fetch nothing.
std::string html_with(std::string_view json);

}  // namespace mxc::page
