/* A libcuda.so.1 that is too old for the program. Loading it creates the file driver_loaded in the working directory.
 */
#include <stdio.h>

__attribute__((constructor)) static void record_load(void) {
  FILE* file = fopen("driver_loaded", "w");
  if (file != NULL) fclose(file);
}

int cuDriverGetVersion(int* version) {
  *version = 11040;
  return 0;
}
