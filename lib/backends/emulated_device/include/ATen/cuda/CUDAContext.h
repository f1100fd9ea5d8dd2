#pragma once

#include <ATen/Context.h>
#include <c10/util/Logging.h>
#include <ctc_emulated_device/cuda.h>
