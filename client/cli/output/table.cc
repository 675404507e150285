#include "client/cli/output/table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace kdyno {
namespace {

// In UTF-8 characters.
size_t WidthOf(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    if (right_aligned_.back()) heading.erase(0, 1);
  }
  AddRow(std::move(headings));
}

void Table::AddRow(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

void Table::DropEmptyColumns() {
  for (auto i = std::ssize(right_aligned_) - 1; i >= 0; --i) {
    const auto is_empty = [i](const auto& row) { return row[i].empty(); };
    if (!std::all_of(rows_.begin() + 1, rows_.end(), is_empty)) continue;
    right_aligned_.erase(right_aligned_.begin() + i);
    for (auto& row : rows_) row.erase(row.begin() + i);
  }
}

std::string Table::ToString() const {
  std::vector<size_t> widths(right_aligned_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], WidthOf(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - WidthOf(row[i]), ' ');
      absl::StrAppend(&line, right_aligned_[i] ? padding + row[i] : row[i] + padding, "  ");
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::erase_if(printable, [](char c) { return absl::ascii_iscntrl(c) && c != '\n' && c != '\t'; });
  return printable;
}

}  // namespace kdyno
