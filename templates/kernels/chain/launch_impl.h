// The definitions behind launch.h. One object of a library includes this.
#pragma once

#include "select.h"

namespace ks::chaining {
namespace {

__thread std::int32_t forced_tile;

}  // namespace

ks_status select(const Table& table, const Detail* details, const Kernels& kernels,
                 const Call& call, std::int64_t* keys) {
  KS_TRY(check_description(call.out, Region::kMaxRank));
  Formulas none;
  Middle middle;
  ks_output shape{};
  KS_TRY(chain_shapes(call, none, middle, shape));
  const Request request(call, call.out.tensor->dtype);
  const std::size_t route = request.first_route(table);
  if (route == table.route_count) return request.explain_missing(table, call);
  const Device device = current_device();
  Bound bound{};
  KS_TRY(bind(call, details[route], device, bound));
  return choose_keys(table, details, kernels, call, request, bound, device, forced_tile, keys);
}

ks_status outputs(const Call& call, OutputQuery& query) {
  Middle middle;
  KS_TRY(chain_shapes(call, query.formulas, middle, query.outputs[0]));
  query.outputs[0].dtype = query.find_dtype(call.a.tensor->dtype, query.wanted);
  return query.outputs[0].dtype != 0
             ? KS_OK
             : Request(call, query.wanted).explain_missing(*query.table, call);
}

ks_status force_tile(std::int32_t code) {
  forced_tile = code;
  return KS_OK;
}

ks_status workspace(const Call& call, const Choice& choice, const Detail& detail,
                    const Kernels& kernels, std::size_t* bytes) {
  Bound bound{};
  KS_TRY(bind(call, detail, choice.device, bound));
  if (detail.is_fused())
    return cv::measure(cv::planning_queue(choice, detail), Fused{bound, detail}, bytes);
  SeparateJob job;
  return Separate{call, bound, kernels, choice.device}.measure(bytes, job);
}

ks_status launch(const Call& call, const Choice& choice, const Detail& detail,
                 const Kernels& kernels, Workspace workspace, ks_stream stream) {
  Bound bound{};
  KS_TRY(bind(call, detail, choice.device, bound));
  return detail.is_fused()
             ? cv::run(choice, detail, bound, Fused{bound, detail}, kernels.copier, workspace,
                       stream)
             : Separate{call, bound, kernels, choice.device}.launch(workspace, stream);
}

void note_sizes(const Call& call, Sizes& sizes) {
  const ks_tensor &out = *call.out.tensor, &a = *call.a.tensor, &b1 = *call.b1.tensor;
  const std::int64_t n = out.shape[out.ndim - 1];
  if (call.convolves) {
    cv::note_geometry(stage_of(call, kFirst, nullptr), sizes);
  } else {
    const std::int64_t batch = out.ndim == 3 ? out.shape[0] : 1, m = out.shape[out.ndim - 2],
                       k = a.shape[a.ndim - 1], middle = b1.shape[b1.ndim - 1];
    if (batch != 1) sizes.integer("batch", batch);
    sizes.integer("m", m);
    sizes.integer("k", k);
    sizes.integer("middle", middle);
    sizes.is_problem &= std::min({batch, m, k, middle}) > 0;
  }
  sizes.integer("n", n);
  sizes.is_problem &= n > 0;
}

}  // namespace ks::chaining
