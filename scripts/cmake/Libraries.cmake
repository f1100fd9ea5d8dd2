# Finds the libraries that the reference and the emulator link, for our build and for a project that
# uses the installed package. Appends the name of each that is missing to ctc_missing.

include("${CMAKE_CURRENT_LIST_DIR}/ImportLibrary.cmake")

macro(ctc_need target name)
  if(NOT TARGET ${target})
    list(APPEND ctc_missing "${name}")
  endif()
endmacro()

find_package(Threads QUIET)
ctc_need(Threads::Threads "POSIX threads")
find_package(Boost 1.74 QUIET CONFIG COMPONENTS context)
ctc_need(Boost::context "Boost 1.74, with Boost.Context")
find_package(fmt 8 QUIET)
ctc_need(fmt::fmt "fmt 8")
find_package(hwy 1.0 QUIET)
ctc_need(hwy::hwy "Highway 1.0")
find_package(nlohmann_json 3.10 QUIET)
ctc_need(nlohmann_json::nlohmann_json "nlohmann/json 3.10")
ctc_import_library(mpfr mpfr.h mpfr gmp)
ctc_need(mpfr::mpfr "MPFR, with GMP")
ctc_import_library(dw elfutils/libdwfl.h dw)
ctc_need(dw::dw "libdw, of elfutils")
ctc_import_library(zip zip.h zip)
ctc_need(zip::zip "libzip")
