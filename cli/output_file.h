#pragma once

#include <filesystem>
#include <string_view>

#include "bench/output_file.h"

namespace copysim::cli {

/// The formats that the command writes.
namespace kinds {
extern const FileKind trace;
extern const FileKind timeline;
extern const FileKind summary;
extern const FileKind report;
extern const FileKind junit;
extern const FileKind markdown;
extern const FileKind benchmark;
extern const FileKind sweep_csv;
extern const FileKind sweep_json;
extern const FileKind validation_csv;
extern const FileKind validation_svg;
extern const FileKind rocprof;
}  // namespace kinds

/// `kind` may be left out only in a folder that copysim made for itself.
void write_file(const std::filesystem::path& path, std::string_view text,
                const FileKind& kind = any_file);

/// Throws InputError if the two are one file.
void require_distinct(const std::filesystem::path& output, const std::filesystem::path& input);

/// Removes a file of that kind, and leaves any other. Of a link, it removes what that leads to.
/// Returns whether there was one.
bool remove_own(const std::filesystem::path& path, const FileKind& kind);

/// Removes the report and the verdicts on a folder's earlier results.
void remove_outdated_reports(const std::filesystem::path& folder);

/// Throws InputError.
void create_folder(const std::filesystem::path& folder);

}  // namespace copysim::cli
