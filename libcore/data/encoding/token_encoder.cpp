#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "data/encoding/input_encoder.h"
#include "data/format/token_row.h"

namespace convoy {
namespace {

class TokenEncoder final : public InputEncoder {
 public:
  TokenEncoder(TokenValues values, DType dtype, int64_t length) : values_(values), dtype_(dtype), length_(length) {}

  void encode(ByteView input, const SampleView& /*view*/, float* values) const override {
    const TokenRow row{input, dtype_};
    const int64_t tokens = row.size();
    if (tokens > length_) throw Error("it is longer than its shard's trailer says", "make the data set again");
    const bool are_ids = is_one_of(values_, TokenValues::Ids, TokenValues::NextIds);
    std::fill_n(values, length_, are_ids ? -1.0F : 0.0F);
    if (are_ids) {
      const int64_t first = values_ == TokenValues::NextIds ? 1 : 0;
      for (int64_t token = first; token < tokens; ++token) values[token - first] = static_cast<float>(row.id(token));
    } else {
      std::fill(values + (values_ == TokenValues::Mask ? 0 : tokens - row.second_size()), values + tokens, 1.0F);
    }
  }

 private:
  TokenValues values_;
  DType dtype_;
  int64_t length_;
};

}  // namespace

std::unique_ptr<InputEncoder> make_token_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                 TokenValues values) {
  require_model_text(encoding, data);
  const bool is_pair = data.form().text.columns.size() > 1;
  if (values == TokenValues::Ids && is_pair != (encoding.form.text.columns.size() > 1)) {
    warn(fmt::format("{} has {}, but the model was trained on {}", data.name(),
                     is_pair ? "pairs of texts" : "single texts", is_pair ? "single texts" : "pairs"));
  }
  ensure(data.form().shape[0] <= encoding.form.shape[0], "the model is fitted to the longest text");
  return std::make_unique<TokenEncoder>(values, data.form().dtype, encoding.form.shape[0]);
}

void require_model_text(const InputEncoding& encoding, const DatasetInput& data) {
  if (!encoding.form.is_text() || !data.form().is_text()) throw input_mismatch(encoding, data);
  require_same_tokenizer(data.form().text, data.name(), encoding.form.text, "the model");
}

}  // namespace convoy
