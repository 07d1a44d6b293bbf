/* Status and dtype codes are the same in every Kernsmith library, and never change. */
#define KS_OK 0
#define KS_NOT_BUILT 1         /* not for this operation, dtype or GPU */
#define KS_INVALID_ARGUMENT 2  /* a null pointer, a scalar out of range, overlapping tensors */
#define KS_INVALID_DTYPE 3
#define KS_INVALID_SHAPE 4
#define KS_INVALID_DEVICE 5
#define KS_CUDA_ERROR 6
#define KS_EXCEPTION 7         /* a launcher of your own threw one */
{% for dtype in Dtype::all() %}
#define KS_{{ dtype.name()|upper }} {{ "{:#06x}"|format(dtype.code()) }}
{%- endfor %}

/* The `flags` of a scan. */
#define KS_SCAN_EXCLUSIVE 1
#define KS_SCAN_REVERSE 2
#define KS_SCAN_DETERMINISTIC 4

#define KS_DEVICE_CPU 1
#define KS_DEVICE_CUDA 2
#define KS_DEVICE_CUDA_HOST 3
#define KS_DEVICE_CUDA_MANAGED 13

/* Headers from several releases may meet in one file, and only the first fills a guard. So what a
 * guard holds never changes, and each addition has a guard of its own. */
#ifndef KS_CONV_1
#define KS_CONV_1

/* A convolution's geometry. Of each array, a call reads one value for each spatial axis. */
#ifndef KS_TYPES_1
typedef struct ks_conv ks_conv;
struct ks_conv
#else
struct ks_conv_1
#endif
{
  int32_t stride[3];
  int32_t padding[3];
  int32_t padding_after[3];
  int32_t dilation[3];
  int32_t groups;
  int32_t flip; /* nonzero for a true convolution, 0 for a cross-correlation */
};

#ifdef KS_TYPES_1
/* An earlier release's header came first. It may have declared `ks_conv`, which its functions then
 * need, and no macro says whether it did. But the parameter `int(ks_conv)` is a function if
 * `ks_conv` is a type, and an int otherwise. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wparentheses"
#ifdef __cplusplus
extern "C++" {
template <typename Declared>
Declared ks_conv_type(void (*)(int (*)(Declared)));
ks_conv_1 ks_conv_type(void (*)(int));
typedef __typeof__(ks_conv_type(static_cast<void (*)(int(ks_conv))>(NULL))) ks_conv;
}
#else
__extension__ typedef __typeof__(*__builtin_choose_expr(
    __builtin_types_compatible_p(void(int(ks_conv)), void(int)), (struct ks_conv_1*)0, (struct ks_conv*)0)) ks_conv;
#endif
#pragma GCC diagnostic pop
#define ks_conv_uniform ks_conv_uniform_1
#endif

/* The same along every axis and on both sides, with one group and no dilation. */
static inline ks_conv ks_conv_uniform(int32_t stride, int32_t padding) {
  ks_conv conv = {
      {stride, stride, stride}, {padding, padding, padding}, {padding, padding, padding}, {1, 1, 1}, 1, 0};
  return conv;
}

#endif

#ifndef KS_POOL_1
#define KS_POOL_1

/* A pooling's geometry. Of each array, a call reads one value for each spatial axis. */
typedef struct ks_pool {
  int32_t window[3]; /* 0 for the whole axis */
  int32_t stride[3]; /* 0 for that of `window` */
  int32_t padding[3];
  int32_t padding_after[3];
  int32_t dilation[3];
  int32_t ceil_mode;         /* nonzero to keep a last window that hangs over the end */
  int32_t count_include_pad; /* nonzero for an average that counts the padding's zeros */
} ks_pool;

/* The same along every axis and on both sides, with PyTorch's defaults for the rest. */
static inline ks_pool ks_pool_uniform(int32_t window, int32_t stride, int32_t padding) {
  ks_pool pool = {
      {window, window, window}, {stride, stride, stride}, {padding, padding, padding},
      {padding, padding, padding}, {1, 1, 1}, 0, 1};
  return pool;
}

#endif

#ifndef KS_SHAPES_1
#define KS_SHAPES_1

/* Some axes of a tensor. A negative one counts from the last. */
typedef struct ks_axes {
  int32_t count;
  int32_t axes[8];
} ks_axes;

/* The extent of an output that only the inputs' values decide. Its formula is "?". */
#define KS_FROM_DATA (-1)

/* What NAME_KERNEL_outputs says of one output. */
typedef struct ks_output {
  int32_t dtype; /* 0 if this call has no such output */
  int32_t ndim;
  int64_t shape[8];
  const char* formulas[8]; /* each extent in terms of the arguments' extents, if text was asked for */
} ks_output;

#endif

#ifndef KS_TYPES_1
#define KS_TYPES_1

typedef int32_t ks_status;
typedef int32_t ks_dtype;
typedef struct CUstream_st* ks_stream; /* cudaStream_t */

/* Laid out as DLPack's DLTensor, so a pointer to one can be cast. */
typedef struct ks_tensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t ndim;
  uint16_t dtype;
  uint16_t lanes; /* always 1 */
  const int64_t* shape;
  const int64_t* strides; /* in elements; NULL means row-major without gaps */
  uint64_t byte_offset;
} ks_tensor;

/* A view of GPU memory. It borrows `shape` and `strides`. */
static inline ks_tensor ks_view(const void* data, ks_dtype dtype, int32_t device, int32_t ndim,
                                const int64_t* shape, const int64_t* strides) {
  ks_tensor view = {(void*)data, KS_DEVICE_CUDA, device, ndim, (uint16_t)dtype, 1, shape, strides, 0};
  return view;
}

/* A host scalar. `*value` is read during the call that takes it, not later. */
static inline ks_tensor ks_scalar(const void* value, ks_dtype dtype) {
  ks_tensor view = {(void*)value, KS_DEVICE_CPU, 0, 0, (uint16_t)dtype, 1, NULL, NULL, 0};
  return view;
}

#endif

