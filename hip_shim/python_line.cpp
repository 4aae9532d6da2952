#include "hip_shim/python_line.h"

#include "common/libraries.h"

// CPython's stable interface, from 3.10. It is null in any other process.
// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
struct PyObject;
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] void* PyGILState_GetThisThreadState();
[[gnu::weak]] int PyGILState_Ensure();
[[gnu::weak]] void PyGILState_Release(int state);
[[gnu::weak]] PyObject* PyEval_GetFrame();
[[gnu::weak]] int PyFrame_GetLineNumber(PyObject* frame);
[[gnu::weak]] PyObject* PyObject_GetAttrString(PyObject* object, const char* name);
[[gnu::weak]] const char* PyUnicode_AsUTF8AndSize(PyObject* text, long* size);
[[gnu::weak]] PyObject* PyErr_Occurred();
[[gnu::weak]] void PyErr_Clear();
[[gnu::weak]] void Py_DecRef(PyObject* object);
[[gnu::weak]] extern PyObject _Py_NoneStruct;  // NOLINT(bugprone-reserved-identifier)
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

namespace copysim::hip {
namespace {

/// The running code keeps all that is asked for here alive.
PyObject* borrow(PyObject* object, const char* attribute) {
  PyObject* found = object != nullptr ? PyObject_GetAttrString(object, attribute) : nullptr;
  Py_DecRef(found);
  return found != &_Py_NoneStruct ? found : nullptr;
}

std::string_view text_of(PyObject* object) {
  const char* text = object != nullptr ? PyUnicode_AsUTF8AndSize(object, nullptr) : nullptr;
  return text != nullptr ? text : "?";
}

bool is_installed(std::string_view path) {
  return path.find("-packages/") != std::string_view::npos ||
         path.find("/lib/python3") != std::string_view::npos || path.starts_with("<frozen");
}

std::optional<events::SourceLine> read_line() {
  std::optional<events::SourceLine> innermost;
  for (PyObject* frame = PyEval_GetFrame(); frame != nullptr; frame = borrow(frame, "f_back")) {
    PyObject* code = borrow(frame, "f_code");
    const std::string_view path = text_of(borrow(code, "co_filename"));
    const events::SourceLine line{text_of(borrow(code, "co_name")), base_name(path),
                                  PyFrame_GetLineNumber(frame)};
    if (!is_installed(path)) return line;
    if (!innermost) innermost = line;
  }
  return innermost;
}

}  // namespace

std::optional<events::SourceLine> python_line() {
  if (Py_IsInitialized == nullptr || Py_IsInitialized() == 0 ||
      PyGILState_GetThisThreadState() == nullptr) {
    return std::nullopt;
  }
  // ctypes gives the interpreter's lock up for the call.
  const int state = PyGILState_Ensure();
  std::optional<events::SourceLine> line;
  if (PyErr_Occurred() == nullptr) {
    line = read_line();
    PyErr_Clear();
  }
  PyGILState_Release(state);
  return line;
}

}  // namespace copysim::hip
