#include "cli/report/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/check/formats.h"
#include "common/embedded_file.h"

namespace copysim {
std::span<const EmbeddedFile> report_assets();
}

namespace copysim::report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Chart::Scale, title, unit, logarithmic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Chart::Series, name, points)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Chart::Mark, at, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Chart, x, y, labels, stacked, series, marks)

namespace {

using check::escape_markup;

std::string_view asset(std::string_view name) {
  const std::span<const EmbeddedFile> files = report_assets();
  return std::ranges::find(files, name, &EmbeddedFile::name)->content;
}

}  // namespace

Page::Page(std::string_view title, std::string_view subtitle)
    : m_html(fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{0}</title><style>{2}</style></head>
<body><header><h1>{0}</h1><p>{1}</p></header><main>
)",
                         escape_markup(title), escape_markup(subtitle), asset("style"))) {}

void Page::element(std::string_view tag, std::string_view text) {
  m_html += fmt::format("<{0}>{1}</{0}>", tag, escape_markup(text));
}

void Page::tiles(const std::vector<std::pair<std::string, std::string>>& figures) {
  end_section();
  m_html += R"(<div class="tiles">)";
  for (const auto& [name, figure] : figures) {
    m_html += fmt::format(R"(<div class="tile"><b>{}</b>{}</div>)", escape_markup(figure),
                          escape_markup(name));
  }
  m_html += "</div>\n";
}

void Page::section(std::string_view heading, Style style) {
  end_section();
  constexpr std::array classes{"", "wide", "wide alarm"};
  m_html += fmt::format(R"(<section class="{}">)", classes.at(static_cast<std::size_t>(style)));
  element("h2", heading);
  m_in_section = true;
}

void Page::end_section() {
  if (std::exchange(m_in_section, false)) m_html += "</section>\n";
}

void Page::caption(std::string_view text) {
  m_html += fmt::format(R"(<p class="caption">{}</p>)", escape_markup(text));
}

void Page::list(const Texts& items) {
  m_html += "<ul>";
  for (const std::string& item : items) element("li", item);
  m_html += "</ul>";
}

void Page::lines(const Texts& texts) {
  m_html += "<pre>";
  for (const std::string& text : texts) m_html += escape_markup(text) + '\n';
  m_html += "</pre>";
}

void Page::table(const Texts& columns, const std::vector<Texts>& rows, std::size_t text_columns) {
  m_html += fmt::format(R"(<table class="text{}"><tr>)", text_columns);
  for (const std::string& column : columns) element("th", column);
  for (const Texts& row : rows) {
    m_html += "</tr>\n<tr>";
    for (const std::string& cell : row) element("td", cell);
  }
  m_html += "</tr></table>";
}

void Page::chart(const Chart& chart) {
  const std::string json =
      nlohmann::json(chart).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  m_html += fmt::format(R"(<div class="chart"><canvas data-chart="{}"></canvas></div>)",
                        escape_markup(json));
}

std::string Page::finish() {
  end_section();
  return fmt::format("{}</main>\n<script>{}\n</script>\n<script>{}</script>\n</body></html>\n",
                     m_html, asset("chart"), asset("draw"));
}

}  // namespace copysim::report
