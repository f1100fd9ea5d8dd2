#pragma once

#include <ctc_emulated_device/cuda.h>
