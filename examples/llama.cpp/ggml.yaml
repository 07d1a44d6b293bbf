name: ggml_instances
let:
  pairs: [F16_F16, BF16_BF16, Q4_0_Q4_0, Q8_0_Q8_0]  # The K and V types; ALL builds every pair.
kernels:  # The slowest come first, so that no core idles at the end of a build.
  mmq:
    include: mmq.cuh
    text: DECL_MMQ_CASE{if w4a4 { "_W4A4" } else { "" }}(GGML_TYPE_{quant});
    matrix:
      quant: [Q1_0, Q2_0, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, IQ2_XXS,
              IQ2_XS, IQ2_S, IQ3_XXS, IQ3_S, IQ1_S, IQ4_NL, IQ4_XS, MXFP4, NVFP4]
      w4a4: [false, true]
    where: not(w4a4) || one_of(quant, MXFP4, NVFP4)
    unit: mmq_{lower(quant)}
  attention_tile:
    include: fattn-tile.cuh
    text: DECL_FATTN_TILE_CASE({head}, {value});
    matrix: {head: [40, 64, 72, 80, 96, 112, 128, 192, 256, 320, 512, 576]}
    let:
      value: &value match head { 192 => 128, 320 => 256, 576 => 512, _ => head }
    unit: tile_{head}
  attention_mma:
    include: fattn-mma-f16.cuh
    text: DECL_FATTN_MMA_F16_CASE({head}, {value}, {ncols1}, {ncols2});
    matrix:
      head: [64, 80, 96, 112, 128, 192, 256, 320, 512, 576]
      ncols: [64, 32, 16, 8]
      ncols2: "match head { 192 => [8, 16], 320 => 32, 512 => [2, 4, 8], 576 => [4, 16, 32], _ => [1, 2, 4, 8] }"
    where: ncols2 <= ncols
    let: {value: *value, ncols1: ncols / ncols2}
    unit: mma_{ncols2}_{if ncols2 < 16 { ncols } else { 0 }}
  mmf:
    include: mmf.cuh
    text: DECL_MMF_CASE({ncols});
    matrix: {ncols: [16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]}
    unit: mmf_{ceil_div(ncols, 2)}
  attention_vec:
    include: fattn-vec.cuh
    text: DECL_FATTN_VEC_CASE({head}, GGML_TYPE_{k}, GGML_TYPE_{v});
    matrix:
      k: &types [F16, BF16, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0]
      v: *types
      head: [64, 128, 256]
    where: one_of(concat(k, "_", v), pairs) || one_of("ALL", pairs)
    unit: vec_{lower(k)}_{lower(v)}
