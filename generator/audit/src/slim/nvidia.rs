//! Recognises NVIDIA's closed libraries, whose licence allows passing on only unchanged copies.

/// Each stands for `libNAME`, with anything after it, as in `libcublasLt.so.13`.
const LIBRARIES: [&str; 32] = [
    "cublas",
    "cudadevrt",
    "cudart",
    "cudnn",
    "cudss",
    "cufft",
    "cufile",
    "culibos",
    "cupqc",
    "cupti",
    "curand",
    "cusolver",
    "cusparse",
    "custatevec",
    "cutensor",
    "cudensitymat",
    "nppc",
    "nppi",
    "npps",
    "nvJitLink",
    "nvblas",
    "nvcomp",
    "nvfatbin",
    "nvidia-",
    "nvinfer",
    "nvjpeg",
    "nvoptix",
    "nvperf",
    "nvrtc",
    "nvshmem",
    "nvtiff",
    "nvvm",
];

/// `path` is the file's place in its wheel or folder, or the name under which it is loaded.
pub(super) fn is_closed(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.strip_prefix("lib").unwrap_or_default();
    let is_listed = LIBRARIES.iter().any(|library| stem.starts_with(library));
    // NVIDIA's wheels install into this folder. Of their libraries, NCCL is open source.
    let is_in_wheel =
        folders.split('/').any(|folder| folder == "nvidia") && !stem.starts_with("nccl");
    is_listed || stem.starts_with("cuda.") || is_in_wheel
}

#[cfg(test)]
mod tests {
    use super::is_closed;

    #[test]
    fn knows_them_under_the_names_that_packagers_give() {
        for path in ["libcublasLt.so.13", "x.libs/libcufft-0a1b2c3d.so.11", "nvidia/cu13/bin/ptxas"]
        {
            assert!(is_closed(path), "{path}");
        }
        for path in ["libcudf.so", "cupy/cublas.cpython-312.so", "nvidia/nccl/lib/libnccl.so.2"] {
            assert!(!is_closed(path), "{path}");
        }
    }
}
