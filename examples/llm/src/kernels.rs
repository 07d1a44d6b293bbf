//! Every kernel of the program.

#[kernsmith_macros::library(name = "llm", include_dirs = ["../cuda"])]
pub mod gpu {
    #[gather(T = [bf16, f16])]
    fn embed<T>();

    #[norm(op = [rms_norm], T = [f32], out = [bf16, f16])]
    fn normalize<T>();

    /// Its sums stay in f32, so the hidden state is never rounded.
    #[gemm(T = [bf16, f16], out = [f32], a = [row], b = [col])]
    fn linear<T>();

    #[elementwise(T = [bf16, f16])]
    fn widen<T>(x: T) -> f32 {
        x as f32
    }

    #[elementwise(T = [bf16, f16])]
    fn swiglu<T>(gate: f32, up: f32) -> T {
        gate * sigmoid(gate) * up
    }

    /// Adds Gumbel noise, after which the greatest logit is a sample of their softmax. The random
    /// bits are SplitMix64's, and depend only on the seed, the position and the token.
    #[elementwise]
    fn perturb(logit: f32, temperature: f32, seed: u64, position: i32) -> f32 {
        let counter = ((position as u64) << 32) + index(0) as u64;
        let a = seed + counter * 0x9e37_79b9_7f4a_7c15;
        let b = (a ^ (a >> 30)) * 0xbf58_476d_1ce4_e5b9;
        let c = (b ^ (b >> 27)) * 0x94d0_49bb_1331_11eb;
        let uniform = ((c >> 41) as f32 + 0.5) / 8_388_608;
        logit - temperature * log(-log(uniform))
    }

    #[reduce(op = [argmax], T = [f32])]
    fn choose<T>();

    #[elementwise(op = [add], T = [i32])]
    fn count<T>();

    /// Applies the rotary embedding, and writes the keys and values to the cache.
    #[kernel(
        include = "rotate.cuh",
        global = "llm::rotate<{T}, {width}>",
        matrix(T = [bf16, f16], width = [1, 4], tokens = [1, 4, 16]),
        launch(
            grid = [
                ceil_div(rows, tokens),
                ceil_div(groups * (sharing + 2) * head / 2, width * 256 / tokens),
            ],
            block = [tokens, 256 / tokens],
            early_start = true,
        ),
        prefer((when = rows <= 8, width = 1, tokens = 1), (width = 4, tokens = 16)),
        interchangeable = true,
        reference(
            include = "references.cuh",
            global = "llm::reference::rotate<{T}>",
            launch(grid = [rows, groups * (sharing + 2)], block = 1),
        ),
        problems(
            (rows = 37, groups = 2, sharing = 1, chunks = 2, head = 128, position = [0, 50]),
            (rows = 1, groups = 3, sharing = 3, chunks = 16, head = 64, position = [0, 500]),
            (rows = 1, groups = 8, sharing = 4, chunks = 16, head = 64, position = [0, 500]),
            (rows = 512, groups = 3, sharing = 3, chunks = 16, head = 64, position = [0, 0]),
            (rows = 512, groups = 8, sharing = 4, chunks = 16, head = 128, position = [0, 0]),
        )
    )]
    fn rotate<T>(
        #[out(rows, groups, sharing, head)] queries: &mut [T],
        #[shape(groups, chunks, 32, head)] keys: &mut [T],
        #[shape(groups, chunks, head, 32)] values: &mut [T],
        #[shape(rows, groups * (sharing + 2), head)] projected: &[f32],
        #[len(match head % 8 { 0 => head / 2 })] half_turns: &[f32],
        #[len(1)] position: &[i32],
        rows: i32,
        groups: i32,
        sharing: i32,
        chunks: i32,
        head: i32,
    );

    /// Attends to the cache, which already holds these tokens from `position` on.
    #[kernel(
        include = "attend.cuh",
        global = "llm::attend<{T}, {head}, {row_warps}, {key_warps}>",
        matrix(
            T = [bf16, f16],
            head = [64, 128],
            warps = [4, 8],
            row_warps = [1, 2, 4],
            key_warps = warps / row_warps,
            parts = if row_warps == 1 && arch >= 90 { [1, 8] } else { [1] },
        ),
        launch(
            grid = [if chunks > 0 { parts } else { 0 }, ceil_div(rows * sharing, 16 * row_warps), groups],
            cluster = parts,
            block = 32 * warps,
            shared = (key_warps + min(parts - 1, 1)) * min(rows * sharing, 16 * row_warps) * (head + 8) * 4,
            early_start = true,
        ),
        prefer(
            (when = rows <= 8, warps = 8, row_warps = 1, parts = 8),
            (when = rows <= 8, warps = 8, row_warps = 1, parts = 1),
            (warps = 4, row_warps = 2, parts = 1),
        ),
        interchangeable = true,
        reference(
            include = "references.cuh",
            global = "llm::reference::attend<{T}, {head}>",
            launch(grid = rows * groups * sharing, block = 1),
            // The tensor cores take each key's weight rounded to `T`. In bf16 that may cost a
            // prompt's first tokens 2^-9, which is five times what the median result allows.
            tolerance_factor = 6,
        ),
        problems(
            (rows = 1, groups = 3, sharing = 3, chunks = 16, position = [480, 480]),
            (rows = 1, groups = 8, sharing = 4, chunks = 16, position = [480, 480]),
            (rows = 1, groups = 3, sharing = 3, chunks = 128, position = [4000, 4000]),
            (rows = 1, groups = 8, sharing = 4, chunks = 128, position = [4000, 4000]),
            (rows = 37, groups = 8, sharing = 4, chunks = 16, position = [0, 490]),
            (rows = 512, groups = 3, sharing = 3, chunks = 16, position = [0, 0]),
            (rows = 512, groups = 8, sharing = 4, chunks = 16, position = [0, 0]),
            (rows = 512, groups = 3, sharing = 3, chunks = 128, position = [3000, 3000]),
            (rows = 512, groups = 8, sharing = 4, chunks = 128, position = [3000, 3000]),
        )
    )]
    fn attend<T>(
        #[out(rows, groups, sharing, head)] out: &mut [T],
        #[shape(rows, groups, sharing, head)] queries: &[T],
        #[shape(groups, chunks, 32, head)] keys: &[T],
        #[shape(groups, chunks, head, 32)] values: &[T],
        #[len(1)] position: &[i32],
        rows: i32,
        groups: i32,
        sharing: i32,
        chunks: i32,
    );

    /// A linear layer for one token, with the norm, the activation or the residual fused in.
    #[kernel(
        include = "project.cuh",
        global = "llm::project<{T}, llm::Fusion::{fusion}, {In}, {Out}, {rows}>",
        matrix(
            T = [bf16, f16],
            fusion = [normed, gated, residual],
            In = if fusion == residual { T } else { f32 },
            Out = if fusion == gated { T } else { f32 },
            halves = if fusion == gated { 2 } else { 1 },
            rows = [2, 4, 8],
            threads = [128, 256, 512],
        ),
        launch(
            grid = ceil_div(halves * outputs, rows),
            block = min(32 * ceil_div(inputs, 256), threads),
            early_start = true,
        ),
        prefer((rows = 4, threads = 512)),
        reference(
            include = "references.cuh",
            global = "llm::reference::project<{T}, llm::Fusion::{fusion}, {In}, {Out}>",
            launch(grid = outputs, block = 1),
        ),
        problems(
            (outputs = 501, inputs = 360, has_bias = true),
            (outputs = 576, inputs = 576, has_bias = false),
            (outputs = 1536, inputs = 576, has_bias = false),
            (outputs = 49152, inputs = 576, has_bias = false),
            (outputs = 576, inputs = 1536, has_bias = false),
            (outputs = 2048, inputs = 2048, has_bias = false),
            (outputs = 8192, inputs = 2048, has_bias = false),
            (outputs = 2048, inputs = 8192, has_bias = false),
        )
    )]
    fn project<T, In, Out>(
        #[len(outputs)] out: &mut [Out],
        #[len(match inputs % 8 { 0 => inputs })] x: &[In],
        #[len(if fusion == residual { 0 } else { inputs })] norm: &[T],
        #[len(halves * outputs * inputs)] matrix: &[T],
        #[len(if has_bias { halves * outputs } else { 0 })] bias: &[f32],
        has_bias: bool,
        outputs: i32,
        inputs: i32,
        eps: f32,
    );
}
