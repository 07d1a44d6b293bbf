// Runs a call that JAX has traced, as a handler of XLA's foreign function interface.
//
// The structs have the layouts of xla/ffi/api/c_api.h, as far as the handler reads them. They have
// not changed since version 0.1, and XLA changes none within a major version.
#pragma once

#include <cstring>

#include "../dispatch.h"
#include "slots.h"

extern "C" const char* ks_last_message() __asm__(KS_LIBRARY "_last_error");

namespace ks::python {
namespace {
namespace xla {

struct Header {
  std::size_t size;
  void* extension;
};

struct Version {
  Header header;
  int major, minor;
};

struct MetadataQuery {
  static constexpr int kType = 1;
  std::size_t size;
  int type;
  void* next;
  struct {
    std::size_t size;
    Version version;
    std::uint32_t traits;
  }* metadata;
};

struct NewError {
  static constexpr int kInvalidArgument = 3;
  Header header;
  const char* message;
  int code;
};

struct StreamQuery {
  Header header;
  void* context;
  ks_stream stream;
};

struct Allocation {
  // XLA refuses to promise more, though its allocators align as cudaMalloc does.
  static constexpr std::size_t kAlignment = 16;
  Header header;
  void* context;
  std::size_t bytes, alignment;
  void* data;
};

struct Release {
  Header header;
  void* context;
  std::size_t bytes;
  void* data;
};

// Each function gives an error, or null.
struct Api {
  Header header;
  Version version;
  void* internal;
  void* (*new_error)(NewError*);
  void* unused[3];
  void* (*find_stream)(StreamQuery*);
  void* also_unused[4];
  void* (*allocate)(Allocation*);
  void* (*release)(Release*);
};

struct Buffer {
  Header header;
  int dtype;
  void* data;
};

struct Buffers {
  Header header;
  std::int64_t count;
  int* types;
  Buffer** items;
};

struct Array {
  int dtype;
  std::size_t count;
  const char* data;
};

struct CallFrame {
  Header header;
  const Api* api;
  void* context;
  int stage;
  Buffers operands, results;
  struct {
    Header header;
    std::int64_t count;
    int* types;
    void** names;
    Array** values;
  } attributes;
};

}  // namespace xla

// The call's one attribute is this, followed by the slots. A tensor's address in them is its number
// among the operands and then the results, counted from 1, times `kPlaceholderStep`.
struct StoredCall {
  static constexpr std::uintptr_t kPlaceholderStep = 4096;
  // This is relative to the handler, so that XLA's cache of executables serves other processes.
  std::intptr_t function;
  std::int32_t params, count;
  std::int64_t has_workspace;
};

void* handle(xla::CallFrame* frame);

std::intptr_t handler_address() { return reinterpret_cast<std::intptr_t>(&handle); }

void put_in_buffers(const xla::CallFrame& frame, const Arguments& arguments) {
  const int device = current_device().ordinal;
  for (int index = 0; index < arguments.count; ++index) {
    ks_tensor& tensor = arguments.slots[index].tensor;
    if (tensor.device_type != KS_DEVICE_CUDA) continue;
    const std::int64_t number =
        reinterpret_cast<std::uintptr_t>(tensor.data) / StoredCall::kPlaceholderStep - 1;
    const std::int64_t result = number - frame.operands.count;
    tensor.data = (result < 0 ? frame.operands.items[number] : frame.results.items[result])->data;
    tensor.device_id = device;
  }
}

void* handle(xla::CallFrame* frame) {
  const xla::Api& api = *frame->api;
  const auto* query = static_cast<const xla::MetadataQuery*>(frame->header.extension);
  if (query != nullptr && query->type == xla::MetadataQuery::kType) {
    query->metadata->version = {{sizeof(xla::Version), nullptr}, 0, api.version.minor};
    query->metadata->traits = 0;
    return nullptr;
  }
  const auto refuse = [&] {
    xla::NewError error{{sizeof error, nullptr}, ks_last_message(), error.kInvalidArgument};
    return api.new_error(&error);
  };

  const char* const stored = frame->attributes.values[0]->data;
  StoredCall call;
  std::memcpy(&call, stored, sizeof call);
  const std::size_t bytes = call.count * sizeof(Slot);
  const Arguments arguments{reinterpret_cast<PackedFunction>(handler_address() + call.function),
                            static_cast<Slot*>(alloca(bytes)), call.params, call.count};
  std::memcpy(arguments.slots, stored + sizeof call, bytes);
  put_in_buffers(*frame, arguments);

  xla::StreamQuery stream{{sizeof stream, nullptr}, frame->context, nullptr};
  if (void* error = api.find_stream(&stream)) return error;
  Packed packed{};
  packed.action = Packed::kSizeWorkspace;
  packed.stream = stream.stream;
  if (call.has_workspace && run(arguments, packed) != KS_OK) return refuse();
  // XLA gives the memory to later work only in the order of its stream.
  xla::Allocation scratch{
      {sizeof scratch, nullptr}, frame->context, packed.workspace_bytes, scratch.kAlignment, {}};
  if (void* error = scratch.bytes > 0 ? api.allocate(&scratch) : nullptr) return error;
  packed.action = Packed::kLaunch;
  packed.workspace = scratch.data;
  const ks_status status = run(arguments, packed);
  xla::Release release{{sizeof release, nullptr}, frame->context, scratch.bytes, scratch.data};
  if (void* error = scratch.bytes > 0 ? api.release(&release) : nullptr) return error;
  return status == KS_OK ? nullptr : refuse();
}

}  // namespace
}  // namespace ks::python
