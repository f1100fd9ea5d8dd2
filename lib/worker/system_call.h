#pragma once

#include "base/system_call.h"
