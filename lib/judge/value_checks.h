#pragma once

#include <span>

#include "judge/reference.h"
#include "judge/verdict.h"

// Each compares every element, and adds to `verdict`.

namespace ctc {

void check_loss(Reference& reference, std::span<const double> loss, const Conventions& conventions,
                const Precision& precision, Verdict& verdict);

void check_gradient(Reference& reference, std::span<const double> gradient,
                    const Conventions& conventions, const Precision& precision, Verdict& verdict);

}  // namespace ctc
