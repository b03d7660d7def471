#version 300 es
// Emits a camera-facing quad for each splat. The fragment shader shades it as a sphere.
uniform mat3 axes;
uniform vec2 translation;
uniform float scale, pixelSize;

layout(location = 0) in vec4 sphere;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 ambientOcclusion;
layout(location = 3) in vec3 color;

out vec2 quadPosition;
flat out vec3 viewNormal, baseColor;
flat out vec2 ambientBySide;
flat out float depth, radius;

void main() {
  vec3 center = sphere.xyz * axes;
  viewNormal = normal * axes;
  ambientBySide = ambientOcclusion;
  baseColor = color;
  depth = center.z;
  // At high zoom, splats shrink so that individual points are visible.
  radius = max(sphere.w * min(1.0, inversesqrt(scale / 2.0)), pixelSize / scale);
  quadPosition = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
  gl_Position = vec4((center.xy + translation + quadPosition * radius) * scale, 0.0, 1.0);
}
