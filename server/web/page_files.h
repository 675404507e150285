#ifndef KDYNO_SERVER_WEB_PAGE_FILES_H_
#define KDYNO_SERVER_WEB_PAGE_FILES_H_

#include <span>
#include <string_view>

namespace kdyno {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

// The files of page/, which embed.sh makes part of the program.
std::span<const PageFile> PageFiles();

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_PAGE_FILES_H_
