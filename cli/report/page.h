#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Self-contained HTML pages about runs, comparisons and sweeps.
namespace copysim::report {

using Texts = std::vector<std::string>;

struct Chart {
  struct Scale {
    std::string title;
    std::string unit;  ///< "bytes", "ns", or anything to print as it is.
    bool logarithmic = false;
  };
  struct Series {
    std::string name;
    std::vector<std::pair<double, double>> points;
  };
  struct Mark {
    double at = 0;
    std::string text;
  };

  Scale x;
  Scale y;
  /// With these the chart has bars, and a point's x is the index of its label.
  Texts labels;
  bool stacked = false;
  std::vector<Series> series;
  std::vector<Mark> marks;
};

/// All that it is given is plain text, except to `drawing`.
class Page {
 public:
  enum class Style { half, wide, alarm };

  Page(std::string_view title, std::string_view subtitle);

  /// Pairs of a name and a figure.
  void tiles(const std::vector<std::pair<std::string, std::string>>& figures);
  /// What follows belongs to it, up to the next.
  void section(std::string_view heading, Style style);
  void caption(std::string_view text);
  void list(const Texts& items);
  void lines(const Texts& texts);
  /// The first `text_columns`, up to three, are set to the left.
  void table(const Texts& columns, const std::vector<Texts>& rows, std::size_t text_columns = 1);
  void chart(const Chart& chart);
  void drawing(std::string_view svg) { m_html += svg; }

  std::string finish();

 private:
  void element(std::string_view tag, std::string_view text);
  void end_section();

  std::string m_html;
  bool m_in_section = false;
};

}  // namespace copysim::report
