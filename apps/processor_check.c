/* Exits with an error message, instead of SIGILL, on a processor without this build's instruction set extensions. It
 * runs before every other initializer, because any of those may already use these instructions. */
#include <stdio.h>
#include <stdlib.h>

#ifdef __x86_64__

__attribute__((constructor(101), target("arch=x86-64"))) static void require_processor(void) {
  const char* missing_feature = NULL;
  __builtin_cpu_init();
#ifdef __AVX512F__
  if (!__builtin_cpu_supports("avx512f")) missing_feature = "AVX-512";
#endif
#ifdef __BMI2__
  if (!__builtin_cpu_supports("bmi2")) missing_feature = "BMI2";
#endif
#ifdef __FMA__
  if (!__builtin_cpu_supports("fma")) missing_feature = "FMA";
#endif
#ifdef __AVX__
  if (!__builtin_cpu_supports("avx")) missing_feature = "AVX";
#endif
#ifdef __AVX2__
  if (!__builtin_cpu_supports("avx2")) missing_feature = "AVX2";
#endif
#ifdef __SSE4_2__
  if (!__builtin_cpu_supports("sse4.2")) missing_feature = "SSE4.2";
#endif
  if (missing_feature == NULL) return;
  fprintf(stderr, "camfgp: this build needs %s, which this processor lacks; build it here with -DCAMFGP_CPU=native\n",
          missing_feature);
  _Exit(EXIT_FAILURE);
}

#endif
