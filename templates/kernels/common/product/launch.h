// What the launchers of GEMMs and convolutions know of a call and of an instance.
#pragma once

#include "../../record.h"
#include "../../region.h"
#include "params.h"

namespace ks::mm {

struct Call {
  Argument out, a, b, c, alpha, beta, bias;
  std::int32_t op;
  std::int32_t activation;
};

struct Side {
  // `select` gives this route only operands of this layout.
  Major served;
  // The kernel loads this layout, or both. An operand of any other is copied first.
  Major loaded;
};

enum Trait : std::uint16_t {
  kHopper = 1,
  kTf32 = 2,
  kXor = 4,
  kDirect = 8,  // The kernel is the convolution that is not an implicit GEMM.
  // These three are the strategies for i16.
  kFused = 16,
  kAccumulate = 32,
  kSeparate = 64,
  kConvolves = 128,
  kTakesTurns = 256,  // Two warpgroups take whole tiles in turn, which hides the epilogue.
  kPatches = 512,     // The direct kernel is one of those in conv/patch/.
  kGathers = 1024,    // The kernel loads operands of any strides; see gemm/gathering.cuh.
  kPromotes = 2048,   // Each slice's sums are added to f32 totals.
  kSplit = kFused | kAccumulate | kSeparate,
};

// What a tile costs in rough clock cycles, and when its sum along K is divided into parts that
// separate blocks compute. The planner works these out, and chooses the tiles to build by the same
// numbers. Its `Cost`, in the generator's common/product/cost.rs, explains each value.
struct Cost {
  std::uint16_t slice_cycles;
  std::uint16_t epilogue_cycles;
  std::uint16_t strategy_factor;
  std::uint16_t combining_cycles;         // A divided sum pays these once, for its last launch.
  std::uint16_t part_cycles;              // A divided sum pays these for each part.
  std::uint16_t slices_per_addition;      // Adding one part takes as long as this many slices.
  std::uint16_t fewest_slices_to_divide;  // This is 0 if dividing never makes the sum faster.
  std::uint16_t most_slices_per_part;     // This is 0 if a part may have any length.
};

// What the planner tells the launcher about the instance that a route leads to.
struct Detail {
  Side sides[2];
  std::uint16_t traits;
  std::uint8_t bits;  // The kernel loads elements of this size, which a copy may have widened.
  std::uint8_t activation_steps;  // The activation takes about this many instructions.
  std::uint16_t value;  // The epilogue computes in this dtype, which alpha and beta also have.
  std::uint16_t m, n, cluster, threads;
  // With all its stages, a block takes this much shared memory.
  std::uint32_t shared_bytes;
  std::uint8_t stages;
  std::uint16_t narrowest;  // A launch may use as few of the tile's columns as this.
  std::uint8_t residents;   // A multiprocessor has the registers for this many blocks.
  Cost cost;
  // The direct kernel is preferred where a group's channels times its filters are at most this.
  // Tiled kernels leave it 0.
  std::uint16_t largest_direct_group;
};

// Code for sm_80 also runs on GPUs with less shared memory, where its largest tiles do not fit.
inline bool fits_shared_memory(const Detail& detail, const Device& device) {
  return device.error != cudaSuccess ||
         detail.shared_bytes <= static_cast<std::uint32_t>(device.shared_bytes);
}

// A route's keys are the op, the activation, the dtypes of A, B and the output, two keys of the
// family's own, and the tile. A GEMM's own keys are the layouts of A and B.
constexpr int kKeys = 8;

// Checks that the arguments can be read, and gives the keys of the route that should be fastest. A
// call that is a stage of another ignores `force_tile`.
ks_status select(const Table& table, const Detail* details, const Call& call, std::int64_t* keys,
                 bool is_stage = false) KS_SHARED(gemm_select);

// Makes the calling thread's calls take this tile, so that each tile can be checked and timed. A
// code of 0 restores the usual choice.
ks_status force_tile(std::int32_t code) KS_SHARED(gemm_force_tile);

// Gives the bytes of workspace that the call needs, and if asked an estimate of its time. It makes
// all of `launch`'s other checks.
ks_status workspace(const Call& call, const Choice& choice, const Detail& detail,
                    std::size_t* bytes, double* cycles = nullptr) KS_SHARED(gemm_workspace);

ks_status launch(const Call& call, const Choice& choice, const Detail& detail,
                 const Instance* packer, Workspace workspace, ks_stream stream)
    KS_SHARED(gemm_launch);

// Describes the sizes of a call that succeeded, for the usage file.
[[gnu::cold]] void note_sizes(const Call& call, Sizes& sizes) KS_SHARED(gemm_note_sizes);

// Copies `x` into the layout and dtype of `out`. `packer` is null if nothing was built.
ks_status pack(const Instance* packer, Argument out, Argument x, ks_stream stream)
    KS_SHARED(gemm_pack);

}  // namespace ks::mm
