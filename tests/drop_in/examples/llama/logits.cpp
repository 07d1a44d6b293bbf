// `quantize IN OUT TYPE` quantises a model. `run MODEL FILE` writes its logits for batches of
// several sizes, and prints the least seconds for a prompt and for one token.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

#include "llama.h"

namespace {

// Returns the seconds that the batch took.
double decode(llama_context* context, int count) {
  std::vector<llama_token> tokens(count);
  std::iota(tokens.begin(), tokens.end(), count);
  const auto start = std::chrono::steady_clock::now();
  if (llama_decode(context, llama_batch_get_one(tokens.data(), count)) != 0) std::exit(1);
  llama_synchronize(context);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int run(const char* path, std::FILE* logits) {
  llama_model_params model_params = llama_model_default_params();
  model_params.n_gpu_layers = 99;
  llama_model* const model = llama_model_load_from_file(path, model_params);
  if (model == nullptr) return 1;
  llama_context_params params = llama_context_default_params();
  params.n_ctx = 1024;
  params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_ENABLED;
  llama_context* const context = llama_init_from_model(model, params);
  const int words = llama_vocab_n_tokens(llama_model_get_vocab(model));
  for (const int count : {512, 37, 5, 1}) {
    decode(context, count);
    std::fwrite(llama_get_logits_ith(context, -1), sizeof(float), words, logits);
  }
  double prompt = 1e9, token = 1e9;
  for (int round = 0; round < 30; ++round) {
    llama_memory_clear(llama_get_memory(context), false);
    prompt = std::min(prompt, decode(context, 512));
    for (int step = 0; step < 20; ++step) token = std::min(token, decode(context, 1));
  }
  std::printf("[%g, %g]\n", prompt, token);
  return std::fclose(logits);
}

}  // namespace

int main(int, char** words) {
  llama_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  llama_backend_init();
  if (std::string(words[1]) == "run") return run(words[2], std::fopen(words[3], "wb"));
  llama_model_quantize_params params = llama_model_quantize_default_params();
  params.ftype =
      std::string(words[4]) == "Q4_K_M" ? LLAMA_FTYPE_MOSTLY_Q4_K_M : LLAMA_FTYPE_MOSTLY_Q8_0;
  return llama_model_quantize(words[2], words[3], &params);
}
