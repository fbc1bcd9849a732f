#include <cmath>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

/// One query of one head, by the offsets of its vectors.
struct Query {
  int64_t query;
  int64_t output;
  std::vector<int64_t> keys;  ///< of those that it sees
  std::vector<double> kept;   ///< dropout's factor on each
};

double dot(const float* one, const float* other, int64_t width) {
  double sum = 0;
  for (int64_t i = 0; i < width; ++i) sum += double{one[i]} * other[i];
  return sum;
}

void add_scaled(const float* values, double factor, int64_t width, double* sums) {
  for (int64_t i = 0; i < width; ++i) sums[i] += factor * values[i];
}

Query query_of(const Attention& op, const KernelSpec& spec, const KernelArgs& args, int64_t row, int64_t head) {
  const int64_t width = op.head_width(spec.input);
  const int64_t token = row % spec.input[1];
  const Dropout dropout{.rate = spec.pass == Pass::Inference ? 0 : op.dropout};
  const RandomKey draws = args.key.with(args.first_position + row / spec.input[1]).with(head).with(token);
  Query query{row * spec.input[0] + head * width, (row * op.heads + head) * width};
  for (int64_t key = 0; key < (op.is_causal ? token + 1 : spec.input[1]); ++key) {
    if (op.is_masked && args[Role::Other][row - token + key] == 0) continue;
    query.keys.push_back((row - token + key) * spec.input[0] + (op.heads + head / op.group()) * width);
    query.kept.push_back(draws.bits32(key) >= dropout.threshold() ? dropout.gain() : 0);
  }
  return query;
}

std::vector<double> probabilities_of(const Query& query, const float* input, int64_t width, double scale) {
  std::vector<double> odds;
  for (const int64_t key : query.keys) odds.push_back(scale * dot(input + query.query, input + key, width));
  const double largest = odds.empty() ? 0 : std::ranges::max(odds);
  double total = 0;
  for (double& odd : odds) total += odd = std::exp(odd - largest);
  for (double& odd : odds) odd /= total;
  return odds;
}

}  // namespace

void run(const Attention& op, const KernelSpec& spec, const KernelArgs& args) {
  const bool backward = spec.pass == Pass::BackwardData;
  const int64_t width = op.head_width(spec.input);
  const int64_t to_value = op.kv_heads * width;
  const double scale = op.scale_for(spec.input);
  const float* input = args[Role::Input];
  std::vector<double> sums(args.samples * element_count(backward ? spec.input : spec.output()));
  for (int64_t i = 0; i < args.samples * spec.input[1] * op.heads; ++i) {
    const Query query = query_of(op, spec, args, i / op.heads, i % op.heads);
    const std::vector<double> shares = probabilities_of(query, input, width, scale);
    if (!backward) {
      for (size_t k = 0; k < shares.size(); ++k)
        add_scaled(input + query.keys[k] + to_value, shares[k] * query.kept[k], width, &sums[query.output]);
      continue;
    }
    const float* gradient = args[Role::OutputGradient] + query.output;
    const auto slope = [&](size_t k) { return query.kept[k] * dot(gradient, input + query.keys[k] + to_value, width); };
    double mean = 0;
    for (size_t k = 0; k < shares.size(); ++k) mean += shares[k] * slope(k);
    for (size_t k = 0; k < shares.size(); ++k) {
      const double of_score = scale * shares[k] * (slope(k) - mean);
      add_scaled(input + query.keys[k], of_score, width, &sums[query.query]);
      add_scaled(input + query.query, of_score, width, &sums[query.keys[k]]);
      add_scaled(gradient, shares[k] * query.kept[k], width, &sums[query.keys[k] + to_value]);
    }
  }
  store_sums(sums, args[destination_role(spec.pass)]);
}

void run(const Rotary& op, const KernelSpec& spec, const KernelArgs& args) {
  const std::vector<float> table = op.table(spec.input);
  const int64_t half = op.head_width(spec.input) / 2;
  const float* source = args[source_role(spec.pass)];
  std::vector<double> values(source, source + args.samples * element_count(spec.input));
  for (int64_t row = 0; row < args.samples * spec.input[1]; ++row) {
    for (int64_t pair = 0; pair < (op.heads + op.kv_heads) * half; ++pair) {
      const int64_t at = row * spec.input[0] + pair / half * 2 * half + pair % half;
      const float* angle = &table[row % spec.input[1] * 2 * half + pair % half];
      const double cosine = angle[0];
      const double sine = spec.pass == Pass::BackwardData ? -angle[half] : angle[half];
      values[at] = source[at] * cosine - source[at + half] * sine;
      values[at + half] = source[at + half] * cosine + source[at] * sine;
    }
  }
  store_sums(values, args[destination_role(spec.pass)]);
}

void run(const Positions& op, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t width = spec.input[0];
  const std::vector<PositionTap> taps = op.taps(spec.input);
  const auto for_each_tap = [&](const auto& visit) {
    for (int64_t i = 0; i < args.samples * std::ssize(taps); ++i)
      visit(i / op.taps_per_token() * width, taps[i % taps.size()].row * width, taps[i % taps.size()].share);
  };
  if (spec.pass == Pass::BackwardWeights) {
    std::vector<double> sums(op.rows_for(spec.input) * width);
    for_each_tap([&](int64_t token, int64_t row, float share) {
      add_scaled(args[Role::OutputGradient] + token, share, width, &sums[row]);
    });
    return store_sums(sums, args[Role::WeightGradient], args.accumulate);
  }
  const float* source = args[source_role(spec.pass)];
  std::vector<double> sums(source, source + args.samples * element_count(spec.input));
  if (spec.pass != Pass::BackwardData) {
    for_each_tap([&](int64_t token, int64_t row, float share) {
      add_scaled(args[Role::Weight] + row, share, width, &sums[token]);
    });
  }
  store_sums(sums, args[destination_role(spec.pass)]);
}

void run(const TokenPool& op, const KernelSpec& spec, const KernelArgs& args) {
  const bool backward = spec.pass == Pass::BackwardData;
  const int64_t width = spec.input[0];
  std::vector<double> sums(args.samples * (backward ? element_count(spec.input) : width));
  for (int64_t sample = 0; sample < args.samples; ++sample) {
    std::vector<int64_t> rows;
    for (int64_t token = op.skip; token < spec.input[1]; ++token) {
      const int64_t row = sample * spec.input[1] + token;
      if (!op.is_masked || args[Role::Other][row] != 0) rows.push_back(row);
    }
    if (!rows.empty() && op.kind != TokenPoolKind::Mean)
      rows = {op.kind == TokenPoolKind::First ? rows.front() : rows.back()};
    for (const int64_t row : rows) {
      add_scaled(args[source_role(spec.pass)] + (backward ? sample : row) * width, 1 / static_cast<double>(rows.size()),
                 width, &sums[(backward ? row : sample) * width]);
    }
  }
  store_sums(sums, args[destination_role(spec.pass)]);
}

}  // namespace convoy::reference
