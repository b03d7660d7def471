#version 300 es
// Must match the shading in lighting.cpp.
precision highp float;

in vec2 quadPosition;
flat in vec3 viewNormal, baseColor;
flat in vec2 ambientBySide;
flat in float depth, radius;
out vec4 fragmentColor;

const vec3 LIGHT_DIRECTION = vec3(-0.4, 0.66, 0.636);
const float SPHERE_NORMAL_WEIGHT = 0.24, MAX_DEPTH = 32.0;

void main() {
  float squaredHeight = 1.0 - dot(quadPosition, quadPosition);
  if (squaredHeight <= 0.0) discard;
  vec3 sphereNormal = vec3(quadPosition, sqrt(squaredHeight));
  float side = clamp(3.0 * dot(viewNormal, sphereNormal) + viewNormal.z, -1.0, 1.0);
  float ambient = mix(ambientBySide.y, ambientBySide.x, (1.0 + side) / 2.0);
  float diffuse = max(0.0, dot(normalize(mix(viewNormal * side, sphereNormal, SPHERE_NORMAL_WEIGHT)), LIGHT_DIRECTION));
  fragmentColor = vec4(baseColor * sqrt((0.17 + 0.83 * ambient) * (0.38 + 0.78 * diffuse)), 1.0);
  gl_FragDepth = 0.5 - (depth + sphereNormal.z * radius) / (2.0 * MAX_DEPTH);
}
