#pragma once

#include "camfgp/data/geometry/unique_points.h"
#include "camfgp/data/io/common/triangulation.h"

namespace camfgp {

/// Builds an indexed mesh from unindexed faces by merging coincident vertices.
class VertexWelder {
 public:
  void add_vertex(const Point& position) { face_indices_.push_back(vertices_.insert(position)); }

  void end_face() {
    polygons_.add_polygon(face_indices_);
    face_indices_.clear();
  }

  TriangleMesh take_mesh() {
    TriangleMesh mesh{{std::move(vertices_).take_points()}};
    mesh.triangles = polygons_.triangulate(mesh.vertices.points);
    return mesh;
  }

 private:
  UniquePointSet vertices_;
  std::vector<double> face_indices_;
  PolygonList polygons_;
};

}  // namespace camfgp
