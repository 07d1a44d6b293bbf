//! Lists words that generated code cannot use as names.

use std::collections::HashSet;
use std::sync::OnceLock;

pub static RUST_AND_PYTHON_KEYWORDS: Words = Words::new(
    "\
    abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self Self static struct super trait true try type typeof unsafe unsized use virtual where \
    while yield \
    False None True and assert class def del elif except finally from global import is lambda \
    nonlocal not or pass raise with",
);

/// The list includes the lower-case macros of compilers and of the standard headers.
pub static C_AND_CPP_KEYWORDS: Words = Words::new(
    "\
    alignas alignof and_eq asm auto bitand bitor bool case catch char char8_t char16_t char32_t \
    co_await co_return co_yield compl concept const_cast consteval constexpr constinit decltype \
    default delete double dynamic_cast explicit export float friend goto inline int long mutable \
    namespace new noexcept not_eq nullptr operator or_eq private protected public register \
    reinterpret_cast requires restrict short signed sizeof static_assert static_cast switch \
    template this thread_local throw typedef typeid typename typeof_unqual union unsigned using \
    void volatile wchar_t xor xor_eq \
    complex errno imaginary linux math_errhandling noreturn stderr stdin stdout unix \
    d_fileno h_addr h_errno s6_addr s6_addr16 s6_addr32 sa_handler sa_sigaction si_addr \
    si_addr_lsb si_arch si_band si_call_addr si_fd si_int si_lower si_overrun si_pid si_pkey \
    si_ptr si_status si_stime si_syscall si_timerid si_uid si_upper si_utime si_value \
    sigev_notify_attributes sigev_notify_function st_atime st_ctime st_mtime",
);

/// These are the stems of the headers at the top of the C library's folder, and of the standard
/// ones that come with the compiler. A `NAME.h` of such a name forwards the `#include` to the real
/// header.
pub static C_LIBRARY_HEADERS: Words = Words::new(
    "\
    aio aliases alloca ar argp argz assert byteswap complex cpio crypt ctype dirent dlfcn elf \
    endian envz err errno error execinfo fcntl features fenv float fmtmsg fnmatch fpu_control \
    fstab fts ftw gconv getopt glob grp gshadow iconv ieee754 ifaddrs inttypes iso646 langinfo \
    lastlog libgen libintl limits link locale malloc math mcheck memory mntent monetary mqueue \
    netdb nl_types nss obstack paths poll printf proc_service pthread pty pwd re_comp regex resolv \
    sched search semaphore setjmp sgtty shadow signal spawn stab stdalign stdarg stdbit stdbool \
    stdckdint stddef stdint stdio stdio_ext stdlib string strings syscall sysexits syslog tar \
    termio termios tgmath thread_db threads time ttyent uchar ucontext ulimit unistd utime utmp \
    utmpx values wait wchar wctype wordexp",
);

/// These are the stems of CUDA's and the compiler's other headers. Not every caller could compile
/// one, so `NAME.h` cannot include it.
pub static OTHER_HEADERS: Words = Words::new(
    "\
    arm_acle arm_bf16 arm_fp16 arm_neon arm_sve builtin_types channel_descriptor common_functions \
    cooperative_groups cpuid cuComplex cublas cublasLt cublasXt cublas_api cublas_v2 cuda cudaEGL \
    cudaGL cudaTypedefs cudaVDPAU cuda_awbarrier cuda_awbarrier_helpers cuda_awbarrier_primitives \
    cuda_bf16 cuda_device_runtime_api cuda_egl_interop cuda_fp16 cuda_fp4 cuda_fp6 cuda_fp8 \
    cuda_gl_interop cuda_occupancy cuda_pipeline cuda_pipeline_helpers cuda_pipeline_primitives \
    cuda_profiler_api cuda_runtime cuda_runtime_api cuda_stdint cuda_surface_types \
    cuda_texture_types cuda_vdpau_interop cudart_platform cudnn cufft cufftXt cufftw cufile cupti \
    curand curand_discrete curand_globals curand_kernel curand_normal curand_poisson \
    curand_precalc curand_uniform cusolverDn cusolverSp cusolver_common cusparse cusparse_v2 \
    device_atomic_functions device_double_functions device_functions device_launch_parameters \
    device_types driver_functions driver_types emmintrin fatbinary_section host_config \
    host_defines immintrin library_types math_constants math_functions mm_malloc mma mmintrin nccl \
    nmmintrin npp nvJitLink nvToolsExt nvblas nvjpeg nvml nvrtc nvvm omp openacc pmmintrin \
    quadmath regexp sm_20_atomic_functions sm_20_intrinsics sm_30_intrinsics \
    sm_32_atomic_functions sm_32_intrinsics sm_35_atomic_functions sm_35_intrinsics \
    sm_60_atomic_functions sm_61_intrinsics smmintrin stdatomic stdfix stdnoreturn \
    surface_functions surface_indirect_functions surface_types syslimits texture_fetch_functions \
    texture_indirect_functions texture_types tmmintrin unwind varargs vector_functions \
    vector_types x86intrin xmmintrin",
);

/// A program that uses a library passes these names to the linker after `-l`.
pub static SYSTEM_LIBRARIES: Words = Words::new(
    "\
    c cudadevrt cudart cudart_static dl gcc gcc_eh gcc_s m rt",
);

/// These are the modules that the binding loads, and others that a library might plausibly be named
/// after.
pub static PYTHON_MODULES: Words = Words::new(
    "\
    abc array ast builtins cmath code codecs collections compression contextlib copy copyreg \
    ctypes cupy decimal encodings enum fractions functools gc genericpath hashlib importlib io \
    itertools jax json keyword marshal math mmap numbers numpy operator os platform posix posixpath \
    profile queue random re reprlib select signal site stat statistics string struct sys sysconfig \
    test threading time token tokenize torch trace types typing warnings weakref zipimport",
);

/// The generated entry points and wrappers use these names for their own parameters and variables.
pub static ENTRY_POINT_NAMES: Words =
    Words::new("call choice detail dtype keys ks out std stream workspace workspace_bytes");

/// These are the names that a user's template gains in its C functions and wrappers, and macros of
/// the C library.
pub static TEMPLATE_NAMES: Words = Words::new(
    "\
    ks std stream workspace workspace_bytes I EOF NULL NAN INFINITY INT64_MIN M_E M_PI defined \
    Ok Err Some",
);

/// Holds a list of words, which is indexed at its first use.
pub struct Words {
    text: &'static str,
    index: OnceLock<HashSet<&'static str>>,
}

impl Words {
    pub const fn new(text: &'static str) -> Self {
        Words { text, index: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.index.get_or_init(|| self.text.split(' ').collect()).contains(word)
    }
}
