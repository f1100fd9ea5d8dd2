#pragma once

// PyTorch's headers convert their complex numbers to Thrust's in every file that nvcc compiles.

#include <complex>

namespace thrust {

// A type of its own, since those headers have overloads for both.
template <class Real>
struct complex : std::complex<Real> {
  using std::complex<Real>::complex;
  complex(const std::complex<Real>& value) : std::complex<Real>(value) {}
};

using std::abs, std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh, std::cos,
    std::cosh, std::exp, std::log, std::log10, std::polar, std::pow, std::proj, std::sin, std::sinh,
    std::sqrt, std::tan, std::tanh;

}  // namespace thrust
