/* A robot's loop: load the model once, complete each frame, and continue after an invalid one.
 * Usage: robot FRAME...   Each file replaces a camera's frame of one object, as lines of "x y z". */
#include <camfgp.h>
#include <stdio.h>

enum { kMaxPointCount = 640 * 480 };

/* Padded to 16 bytes, as in PCL and ROS. */
static struct {
  float x, y, z, intensity;
} frame[kMaxPointCount];

static size_t read_frame(const char* path) {
  size_t point_count = 0;
  FILE* file = fopen(path, "r");
  if (file == NULL) return 0;
  while (point_count < kMaxPointCount &&
         fscanf(file, "%f %f %f", &frame[point_count].x, &frame[point_count].y, &frame[point_count].z) == 3)
    ++point_count;
  fclose(file);
  return point_count;
}

int main(int argc, char** argv) {
  camfgp_model* model;
  if (camfgp_load(NULL, NULL, NULL, &model) != CAMFGP_OK) {
    fprintf(stderr, "%s\n", camfgp_message());
    return 1;
  }
  for (int i = 1; i < argc; ++i) {
    const camfgp_scan scan = {frame, read_frame(argv[i]), sizeof frame[0], CAMFGP_FLOAT32};
    camfgp_completion* completion;
    if (camfgp_complete(model, &scan, NULL, &completion) != CAMFGP_OK) {
      printf("%s: skipped: %s\n", argv[i], camfgp_message());
      continue;
    }
    double centroid[3] = {0, 0, 0};
    for (size_t j = 0; j < 3 * completion->count; ++j)
      centroid[j % 3] += completion->points[j] / (double)completion->count;
    printf("%s: %zu points centered at %g %g %g\n", argv[i], completion->count, centroid[0], centroid[1], centroid[2]);
    if (completion->warning != NULL) printf("%s: warning: %s\n", argv[i], completion->warning);
    camfgp_free_completion(completion);
  }
  camfgp_free_model(model);
  return 0;
}
