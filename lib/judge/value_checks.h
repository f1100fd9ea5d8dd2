#pragma once

#include <span>

#include "contract/returned_values.h"
#include "judge/reference.h"
#include "judge/verdict.h"

// Each compares every element, and adds to `verdict`.

namespace ctc {

void check_loss(Reference& reference, std::span<const double> loss, const Conventions& conventions,
                const Precision& precision, Verdict& verdict);

void check_gradient(Reference& reference, const ReturnedValues& gradient,
                    const Conventions& conventions, const Precision& precision, Verdict& verdict);

}  // namespace ctc
