#pragma once

#include <dlfcn.h>

#include <string_view>

#include "base/fail.h"

namespace tiepoint {

// A library that few jobs need, loaded at run time so that the others neither need it nor wait.
class SharedLibrary {
 public:
  SharedLibrary(const char* file, std::string_view needed_for)
      : file_(file), needed_for_(needed_for), handle_(dlopen(file, RTLD_LAZY)) {}

  void* Symbol(const char* name) const {
    void* symbol = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (symbol == nullptr)
      Fail("{} needs the library {}, which is not installed", needed_for_, file_);
    return symbol;
  }

 private:
  const char* file_;
  std::string_view needed_for_;
  void* handle_;  // Never closed.
};

// A function or a variable of the library. One whose name is a macro gets its true name.
#define TIEPOINT_SYMBOL(library, name) \
  (*reinterpret_cast<decltype(&(name))>((library).Symbol(TIEPOINT_NAME_OF(name))))
#define TIEPOINT_NAME_OF(name) #name

}  // namespace tiepoint
