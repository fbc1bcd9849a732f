#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace convoy {

/// What joins some hosts, as far as the time of a sum depends on it.
class Link {
 public:
  struct Timing {
    int64_t bytes = 0;
    double seconds = 0;
  };

  /// `latency` is the seconds of one hop, and `bandwidth` what a host can send in a second, in bytes.
  Link(double latency, double bandwidth);

  /// From sums over two or more ranks. The smallest gives the latency, if it is small enough to.
  Link(std::vector<Timing> timings, int ranks);

  double latency() const { return latency_; }

  /// For the largest message that it knows of.
  double bandwidth() const { return bandwidths_.back().second; }
  double bandwidth_for(int64_t bytes) const;

  /// Whether the timings went small enough, and large enough, to tell the one from the other.
  bool knows_latency() const { return knows_latency_; }
  bool knows_bandwidth() const { return knows_bandwidth_; }

  /// Of an Allreduce.
  double sum_seconds(int64_t bytes, int ranks) const;

  /// "a latency of 45 us and a bandwidth of 118 MB/s (0.94 Gbit/s)", as far as it knows.
  std::string describe() const;

 private:
  double latency_ = 0;
  std::vector<std::pair<int64_t, double>> bandwidths_;  // by the size of a sum, rising
  bool knows_latency_ = true;
  bool knows_bandwidth_ = true;
};

std::string latency_text(double seconds);
std::string bandwidth_text(double bytes_per_second);

}  // namespace convoy
