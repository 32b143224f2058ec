// Stands in for arc4random, which libstdc++'s archive calls where glibc has it. That call alone would make the programs
// need glibc 2.36, which Ubuntu 22.04 does not have.
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

extern "C" std::uint32_t __wrap_arc4random() {
  std::uint32_t value = 0;
  if (::getentropy(&value, sizeof value) != 0) std::abort();
  return value;
}
