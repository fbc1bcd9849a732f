#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace convoy {

/// A latency and bandwidth model of the link between hosts, which predicts the time of an allreduce.
class Link {
 public:
  struct Timing {
    int64_t bytes = 0;
    double seconds = 0;
  };

  /// `latency` is the seconds of one hop, and `bandwidth` the bytes that a host can send in a second.
  Link(double latency, double bandwidth);

  /// Fits the model to timings of sums over two or more ranks. Sums of up to 1 KiB give the latency.
  Link(std::vector<Timing> timings, int ranks);

  double latency() const { return latency_; }

  /// Bytes a second, for the largest message that was timed.
  double bandwidth() const { return bandwidths_.back().second; }
  double bandwidth_for(int64_t bytes) const;

  /// Whether the timings included sums small enough to give the latency, and large enough to give the bandwidth.
  bool knows_latency() const { return knows_latency_; }
  bool knows_bandwidth() const { return knows_bandwidth_; }

  /// Predicts the time of an Allreduce of `bytes` over `ranks` ranks.
  double sum_seconds(int64_t bytes, int ranks) const;

  /// The latency and the bandwidth in words, for a message. It says if either is unknown.
  std::string describe() const;

 private:
  double latency_ = 0;
  std::vector<std::pair<int64_t, double>> bandwidths_;  // (size of a sum, bandwidth), by rising size
  bool knows_latency_ = true;
  bool knows_bandwidth_ = true;
};

std::string latency_text(double seconds);
std::string bandwidth_text(double bytes_per_second);

}  // namespace convoy
