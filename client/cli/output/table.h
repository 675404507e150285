#ifndef KDYNO_CLIENT_CLI_OUTPUT_TABLE_H_
#define KDYNO_CLIENT_CLI_OUTPUT_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

namespace kdyno {

// Columns of text for people, each as wide as its widest cell.
class Table {
 public:
  // A heading that starts with '>' aligns its column to the right.
  explicit Table(std::vector<std::string> headings);

  // One cell per heading.
  void AddRow(std::vector<std::string> cells);

  bool empty() const { return rows_.size() == 1; }

  // Removes each column that has nothing below its heading.
  void DropEmptyColumns();

  std::string ToString() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

// `text` without the control characters that could rewrite a terminal. Lines and tabs stay.
std::string Printable(std::string_view text);

}  // namespace kdyno

#endif  // KDYNO_CLIENT_CLI_OUTPUT_TABLE_H_
