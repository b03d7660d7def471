/* The C interface of camfgp: load a model once, then complete scans that are in memory.
 *
 * All functions are thread-safe, and several threads may use one model concurrently. Nothing is printed, no exception
 * propagates out of a function, and a model remains usable after a failed call. */
#ifndef CAMFGP_H
#define CAMFGP_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum camfgp_status {
  CAMFGP_OK = 0,
  CAMFGP_REFUSED = 1, /* an invalid scan, option, file or device */
  CAMFGP_FAILED = 2   /* any other error, such as an allocation failure */
} camfgp_status;

/* For camfgp_scan.type. */
enum { CAMFGP_FLOAT32 = 0, CAMFGP_FLOAT64 = 1 };

/* For camfgp_options.part: the complete object; only the missing regions; or the scan followed by those regions. */
enum { CAMFGP_WHOLE = 0, CAMFGP_MISSING = 1, CAMFGP_KEEP = 2 };

typedef struct camfgp_model camfgp_model;

/* One segmented object, in any units and pose. Non-finite points are ignored. */
typedef struct camfgp_scan {
  const void* points; /* the first point's x, followed by its y and z */
  size_t count;
  size_t stride; /* bytes from one point to the next; 0 for tightly packed points */
  int type;
} camfgp_scan;

/* A zero field selects its default. */
typedef struct camfgp_options {
  int part;
  int normals;    /* nonzero: compute a normal for each point */
  int64_t points; /* the output point count; 0 for the model's default */
  /* For a model in a benchmark's frame: points are normalized as (point - centre) / scale. */
  double centre[3];
  double scale;
} camfgp_options;

/* For camfgp_complete_solid. A zero or NULL field selects its default. Values are in the scan's coordinates. */
typedef struct camfgp_solid_options {
  int mesh;                    /* nonzero: output a watertight mesh instead of points */
  int resolution;              /* grid cells along the object's longest side, 16 to 384; 0 derives it from the area */
  int no_viewpoint_detection;  /* nonzero: never assume that the sensor is at the origin */
  const double* viewpoint;     /* 3 values: the sensor's x, y and z */
  const double* support_plane; /* 4 values: a, b, c and d of ax + by + cz + d = 0 */
  const double* bounding_box;  /* 15 values: the center, the 3 side lengths, and each side's unit direction */
} camfgp_solid_options;

/* Measurements of the complete solid, in the scan's units. */
typedef struct camfgp_measurements {
  double volume;
  double volume_range[2]; /* the minimum and the maximum */
  double surface_area;
  double center_of_mass[3];
  /* The minimal oriented bounding box: its center, its side lengths in descending order, and their unit directions. */
  double box_center[3];
  double box_extents[3];
  double box_axes[3][3];
  double confidence; /* in [0, 1] */
} camfgp_measurements;

/* In the scan's coordinates. It stays valid until camfgp_free_completion, even if its model is freed first. */
typedef struct camfgp_completion {
  size_t count;
  const double* points; /* x, y and z of each point */
  const float* normals; /* same layout; NULL unless camfgp_options.normals is set */
  const uint8_t* added; /* 0 for a measured point, else 1; NULL from camfgp_complete without CAMFGP_KEEP */
  size_t dropped;       /* the number of non-finite scan points */
  double gap;           /* the mean distance from the scan to the predicted shape */
  double relative_gap;  /* gap divided by the scan's radius */
  const char* warning;  /* why the result may be unreliable, or NULL */
  /* From camfgp_complete_solid, and otherwise NULL or 0. */
  const float* confidences; /* per point, in [0, 1] */
  size_t face_count;
  const uint32_t* faces; /* 3 point indices for each triangle, counterclockwise from outside */
  /* From either function, if the model has an occupancy head. */
  const camfgp_measurements* measurements;
  const double* viewpoint; /* the x, y and z that were used, or NULL */
  /* The number of finite scan points that were ignored as padding, outliers or background. */
  size_t outliers;
} camfgp_completion;

/* For camfgp_depth_frame.type, beside CAMFGP_FLOAT32. */
enum { CAMFGP_UINT16 = 2 };

/* A depth image from a pinhole camera without distortion: x to the right, y down, z forward. */
typedef struct camfgp_depth_frame {
  const void* depths; /* row-major from the top; 0, NaN and the integer 65535 are invalid */
  int type;
  int width, height;
  size_t row_stride;     /* bytes from one row to the next; 0 for tightly packed rows */
  double depth_scale;    /* the factor from a value to z; 0 selects 0.001 for integers and 1 for floats */
  double fx, fy, cx, cy; /* in pixels, with the center of the first pixel at (0, 0) */
  const int32_t* labels; /* NULL, or each pixel's object, tightly packed; 0 is the background */
} camfgp_depth_frame;

typedef struct camfgp_scene_object {
  int32_t label;     /* its value in camfgp_depth_frame.labels, or else its number from 1, by descending size */
  size_t scan_count; /* the number of its measured points */
  const camfgp_completion* completion;
} camfgp_scene_object;

/* Points that are in no object, other than those of the support plane. */
typedef struct camfgp_skipped_segment {
  const char* reason;
  size_t count;
  double center[3];
} camfgp_skipped_segment;

/* In the camera's coordinates. It and everything that it points to stay valid until camfgp_free_scene. */
typedef struct camfgp_scene {
  size_t object_count;
  const camfgp_scene_object* objects;
  size_t skipped_count;
  const camfgp_skipped_segment* skipped;
  const double* support_plane; /* a, b, c and d of ax + by + cz + d = 0, or NULL if none was found */
} camfgp_scene;

/* Loads a model file. NULL selects the default: the embedded pretrained model; the device "auto" (or "cpu", "cuda",
 * "cuda:N"); and the precision "auto" (or "f32", "bf16", "int8"). On failure *model is NULL. */
camfgp_status camfgp_load(const char* path, const char* device, const char* precision, camfgp_model** model);

/* Returns a description of the pose that the model requires of its scans, or NULL if it accepts any pose. */
const char* camfgp_pose(const camfgp_model* model);

/* `options` may be NULL. On failure *completion is NULL. */
camfgp_status camfgp_complete(const camfgp_model* model, const camfgp_scan* scan, const camfgp_options* options,
                              camfgp_completion** completion);

/* Like camfgp_complete, with priors, per-point attributes and optionally a mesh. `options` and `solid_options` may be
 * NULL. Returns CAMFGP_REFUSED for a model without an occupancy head. */
camfgp_status camfgp_complete_solid(const camfgp_model* model, const camfgp_scan* scan, const camfgp_options* options,
                                    const camfgp_solid_options* solid_options, camfgp_completion** completion);

/* Separates the objects that stand on a table or a floor, and completes each as camfgp_complete_solid does. An empty
 * table gives 0 objects. `options` and `solid_options` may be NULL. On failure *scene is NULL. */
camfgp_status camfgp_complete_scene(const camfgp_model* model, const camfgp_depth_frame* frame,
                                    const camfgp_options* options, const camfgp_solid_options* solid_options,
                                    camfgp_scene** scene);

/* All accept NULL. Free a model only when no call is using it. */
void camfgp_free_scene(camfgp_scene* scene);
void camfgp_free_completion(camfgp_completion* completion);
void camfgp_free_model(camfgp_model* model);

/* Sets the size of the CPU thread pool that all calls share; no result depends on it. Default: one per CPU. */
camfgp_status camfgp_set_threads(int count);

/* Returns the error of this thread's last status-returning call, or "" on success. The next such call overwrites it. */
const char* camfgp_message(void);

/* The kind of that failure, such as "invalid_input", "filesystem" or "device_unavailable", or "" if there was none. */
const char* camfgp_error_kind(void);

/* Returns the library version, such as "0.1.0". */
const char* camfgp_version(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
