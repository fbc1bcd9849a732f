// Linked into each tool that uses OpenMP. A job script's OMP_PROC_BIND is meant for a program with one OpenMP team. GNU
// OpenMP would bind the main thread to one processor at load time, and later every worker to that same processor. The
// tools place their own threads, so they hide the binding variables before any library starts.

#include <array>
#include <string_view>

namespace {

void hide_openmp_binding(int /*argc*/, char** /*argv*/, char** environment) {
  constexpr std::array<std::string_view, 4> kBindings{
      "OMP_PROC_BIND=", "OMP_PLACES=", "GOMP_CPU_AFFINITY=", "KMP_AFFINITY="};
  static auto unbound = std::to_array("OMP_PROC_BIND=false");
  // The C library has not started either, so unsetenv() would do nothing.
  for (char** variable = environment; *variable != nullptr; ++variable) {
    for (const std::string_view binding : kBindings) {
      if (std::string_view(*variable).starts_with(binding)) *variable = unbound.data();
    }
  }
}

[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kBeforeLibrariesStart = &hide_openmp_binding;

}  // namespace
