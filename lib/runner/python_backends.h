#pragma once

#include <filesystem>
#include <string>

#include "contract/backend_info.h"
#include "runner/backend_catalog.h"

namespace ctc {

// Where scripts/install-backend puts each environment, as NAME-VERSION, with NAME for its default.
[[nodiscard]] std::filesystem::path installed_backends_folder();

// Chooses the interpreter: the one that is named; else python3, if it has the framework; else the
// one that scripts/install-backend made.
[[nodiscard]] BackendSpec python_backend(const std::string& name, const PythonBackendName& parts,
                                         const WorkerSettings& settings);

}  // namespace ctc
