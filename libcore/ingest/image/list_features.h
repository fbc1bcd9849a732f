#pragma once

#include <map>
#include <optional>

#include "ingest/image/image_list.h"
#include "ingest/image/listed_image.h"
#include "ingest/sample_sink.h"

namespace convoy {

/// The input of --like that is a table beside its images, or null.
const InputForm* table_of_like(const ShardOptions& options);

/// The columns of tables of images that have no other role. They are the samples' second input.
class ListFeatures final : private SampleSink {
 public:
  /// Reads those columns of all the inputs, by the rules of the table reader. `table` is the first input. Without
  /// --skip-bad, a bad row goes to `sink`, which throws its error.
  ListFeatures(Inputs& inputs, const TableFile& table, const ImageList& list, const ListColumns& columns,
               SampleSink& sink);

  /// Nothing if no column is left to be a feature.
  const std::optional<InputForm>& form() const { return form_; }
  const std::string& decimal() const { return decimal_; }

  /// Gives the image the features of its row, or that row's problem.
  void apply(ListedImage& image) const;

 private:
  void start(TargetKind /*kind*/, bool /*per_pixel*/) override {}
  void add(const Sample& sample, std::string_view group) override;
  void reject(const Error& problem) override;

  SampleSink& sink_;
  bool skips_bad_;
  std::optional<InputForm> form_;
  std::string decimal_;
  std::vector<Bytes> rows_;
  std::map<int64_t, Error> problems_;  // by row
};

}  // namespace convoy
