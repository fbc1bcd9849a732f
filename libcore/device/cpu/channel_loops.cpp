#include "device/cpu/channel_loops.h"

#include <algorithm>
#include <numeric>

#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// From this length on, neither the loop over lines nor the single lanes at a line's end matter much.
constexpr int64_t kLongLine = 128;
constexpr int64_t kGuessPixels = 8;

int64_t pixels_per_line(int64_t channels, int64_t pixels) {
  if (channels >= 2 * kLongLine) return 1;
  const int64_t for_whole_vectors = kWidestVector / std::gcd(channels, kWidestVector);
  return std::min(round_up(ceil_div(kLongLine, channels), for_whole_vectors), pixels);
}

}  // namespace

ChannelLoops::ChannelLoops(const Shape& sample, const KernelSpec& spec)
    : channels_(sample[0]),
      pixels_(pixel_count(sample)),
      width_(channels_ * pixels_per_line(channels_, pixels_)),
      line_stride_(round_up(width_, kWidestVector)),
      threads_(thread_count()),
      pieces_(std::min(parts_of_sum(pixels_ * channels_), ceil_div(pixels_ * channels_, kStripLines * width_))),
      most_samples_(most_samples(spec)),
      sums_bytes_(most_samples_ * pieces_ * 2 * line_stride_ * int64_t{sizeof(double)} + round_up(most_samples_, 64)) {}

float* ChannelLoops::thread_line(const KernelArgs& args, int64_t line) const {
  return reinterpret_cast<float*>(args.scratch) + (thread_index() * kLinesPerThread + line) * line_stride_;
}

double* ChannelLoops::piece_sums(const KernelArgs& args, int64_t piece) const {
  return reinterpret_cast<double*>(args.scratch + lines_bytes()) + piece * 2 * line_stride_;
}

Range ChannelLoops::values_of(int64_t piece) const {
  const int64_t first = piece / pieces_ * pixels_ * channels_;
  return Range{first, first + pixels_ * channels_}.part(piece % pieces_, pieces_, width_);
}

void ChannelLoops::widen(float* line) const {
  for (int64_t done = channels_; done < width_; done *= 2)
    std::copy_n(line, std::min(done, width_ - done), line + done);
}

void ChannelLoops::sum(const KernelArgs& args, Deviations one, Deviations other,
                       FunctionRef<void(int64_t, const ChannelSums&)> finish) const {
  parallel_for({0, args.samples * pieces_}, pixels_ * channels_ / pieces_, [&](Range pieces) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      const Range values = values_of(piece);
      const auto centred = [&](Deviations batch, float* centres) {
        if (batch.statistics == nullptr) {
          std::fill_n(centres, width_, 0.0F);
        } else {
          std::copy_n(batch.statistics + piece / pieces_ * 2 * channels_, channels_, centres);
          widen(centres);
        }
        return Centred{batch.values + values.begin, centres};
      };
      double* sums = piece_sums(args, piece);
      std::fill_n(sums, 2 * line_stride_, 0.0);
      sum_columns(centred(one, thread_line(args, 0)), centred(other, thread_line(args, 1)), values.size(), width_, sums,
                  sums + line_stride_);
    }
  });
  parallel_for({0, args.samples}, 2 * pieces_ * width_, [&](Range samples) {
    for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
      double* sums = piece_sums(args, sample * pieces_);
      for (double* total : {sums, sums + line_stride_}) {
        for (int64_t piece = 0; piece < pieces_; ++piece) {
          for (int64_t pixel = piece == 0 ? channels_ : 0; pixel < width_; pixel += channels_) {
            const double* part = total + piece * 2 * line_stride_ + pixel;
            for (int64_t channel = 0; channel < channels_; ++channel) total[channel] += part[channel];
          }
        }
      }
      finish(sample, {sums, sums + line_stride_});
    }
  });
}

void ChannelLoops::guess_means(const KernelArgs& args, ConstValues sample, float* means) const {
  // Averaging differences from the first pixel keeps a constant channel's mean exact.
  const int64_t count = std::min(kGuessPixels, pixels_);
  const float share = 1 / static_cast<float>(count);
  float* first = thread_line(args, 0);
  float* pixel = thread_line(args, 1);
  convert(sample, channels_, first);
  std::copy_n(first, channels_, means);
  for (int64_t i = 1; i < count; ++i) {
    convert(sample + i * (pixels_ - 1) / (count - 1) * channels_, channels_, pixel);
    for (int64_t channel = 0; channel < channels_; ++channel)
      means[channel] += (pixel[channel] - first[channel]) * share;
  }
}

// Sums squares about a guess at the mean, so that one pass over the input is enough and there is little cancellation.
// If a guess proves to be far off, the pass is repeated for that sample, about the means that it found.
void ChannelLoops::measure(const KernelArgs& args, ConstValues input, float* statistics) const {
  if (pixels_ == 1) {
    return parallel_for({0, args.samples}, 3 * channels_, [&](Range samples) {
      for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
        convert(input + sample * channels_, channels_, statistics + 2 * sample * channels_);
        std::fill_n(statistics + (2 * sample + 1) * channels_, channels_, 0.0F);
      }
    });
  }
  parallel_for({0, args.samples}, kGuessPixels * channels_, [&](Range samples) {
    for (int64_t sample = samples.begin; sample < samples.end; ++sample)
      guess_means(args, input + sample * pixels_ * channels_, statistics + sample * 2 * channels_);
  });
  const double share = 1 / static_cast<double>(pixels_);
  const auto correct = [&](int64_t sample, const ChannelSums& totals) {
    float* means = statistics + sample * 2 * channels_;
    int32_t misses = 0;
    for (int64_t channel = 0; channel < channels_; ++channel) {
      const double miss = totals.sums[channel] * share;
      const auto variance = static_cast<float>(totals.products[channel] * share - miss * miss);
      means[channel] += static_cast<float>(miss);
      means[channels_ + channel] = std::max(variance, 0.0F);
      misses |= static_cast<int32_t>(static_cast<float>(miss * miss) > 4 * variance);
    }
    return misses != 0;
  };
  const std::span far_off(reinterpret_cast<bool*>(piece_sums(args, most_samples_ * pieces_)), args.samples);
  sum(args, {input, statistics}, {input, statistics},
      [&](int64_t sample, const ChannelSums& totals) { far_off[sample] = correct(sample, totals); });
  KernelArgs one = args;
  one.samples = 1;
  for (int64_t sample = 0; sample < args.samples; ++sample) {
    if (!far_off[sample]) continue;
    const Deviations own{input + sample * pixels_ * channels_, statistics + sample * 2 * channels_};
    sum(one, own, own, [&](int64_t /*only*/, const ChannelSums& totals) { correct(sample, totals); });
  }
}

void ChannelLoops::map(const KernelArgs& args, ConstValues x, ConstValues y, Values result,
                       FunctionRef<void(int64_t, const ColumnMap&, bool)> prepare, const Epilogue& epilogue) const {
  parallel_for({0, args.samples * pieces_}, pixels_ * channels_ / pieces_, [&](Range pieces) {
    std::array<float*, kLinesPerThread> lines{};
    for (int64_t i = 0; i < kLinesPerThread; ++i) lines[i] = thread_line(args, i);
    const ColumnMap map{lines[0], lines[1], lines[2], lines[3], lines[4]};
    for (float* line : lines) std::fill_n(line, channels_, line == map.scale ? 1.0F : 0.0F);
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      if (piece == pieces.begin || piece % pieces_ == 0) {
        prepare(piece / pieces_, map, piece > pieces.begin);
        for (float* line : lines) widen(line);
      }
      const Range values = values_of(piece);
      map_columns(map, x + values.begin, y + values.begin, values.size(), width_, result + values.begin,
                  epilogue.from(values.begin));
    }
  });
}

}  // namespace convoy::cpu
