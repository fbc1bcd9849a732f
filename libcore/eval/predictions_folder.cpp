#include "eval/predictions_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/format/npy_header.h"
#include "data/image/codecs.h"
#include "eval/far_samples.h"
#include "eval/sample_file_names.h"
#include "workdir/input_files.h"

namespace convoy {
namespace {

bool fits_in_png(const Extent& extent) {
  return pixels_in(extent) <= kMaxImagePixels && std::ranges::max(extent) <= kMaxImageSide;
}

}  // namespace

PredictionsFolder::PredictionsFolder(const Dataset& data, const Preprocessing& model, Path folder)
    : data_(data), model_(model), folder_(std::move(folder)), channels_(model.targets.outputs()), cores_(data) {
  if (const FarSamples far(model, data); far.any()) warn(far.describe());
  if (!model.targets.is_mask()) return;
  choose_mask_values();
  is_png_ = model.input().form.is_image() && dtype_ != DType::I32 &&
            (!data.patch_grid() || std::ranges::all_of(data.extents(), fits_in_png));
}

void PredictionsFolder::choose_mask_values() {
  std::vector<int32_t> values;
  for (const std::string& name : model_.targets.names) values.push_back(mask_value_of(name).value_or(-1));
  // Classes that another program named have no values, and are numbered instead.
  const bool is_numbered = std::ranges::min(values) < 0;
  for (size_t i = 0; is_numbered && i < values.size(); ++i) values[i] = static_cast<int32_t>(i);
  channels_ = std::ranges::max(values) >= kMaskColour ? 3 : 1;
  for (const int32_t value : values) {
    for (int64_t channel = 0; channel < channels_; ++channel)
      mask_values_.push_back(value < kMaskColour ? value : (value >> (16 - 8 * channel)) & 255);
  }
  const int32_t largest = std::ranges::max(mask_values_);
  dtype_ = largest <= UINT8_MAX ? DType::U8 : largest <= UINT16_MAX ? DType::U16 : DType::I32;
}

void PredictionsFolder::name_files() {
  // The earlier row keeps a name that two samples want, however the data was shuffled.
  std::vector<std::tuple<int64_t, int64_t, std::string>> samples;  // (source, first window, id)
  StoredSamples stored(data_);
  for (int64_t position = 0; position < data_.samples(); ++position) {
    if (stored.first_window(position) != position) continue;
    const Sample sample = stored.read(position);
    samples.emplace_back(sample.source, position, sample.id);
  }
  std::ranges::sort(samples);
  SampleFileNames names(is_png_ ? ".png" : ".npy");
  const std::string& first_id = std::get<std::string>(samples.front());
  // Files that were named by whole paths would otherwise bring all the folders above them.
  std::string_view common = first_id.starts_with('/') || first_id.starts_with("../") ? std::string_view(first_id) : "";
  for (const auto& [source, position, id] : samples)
    common = common.substr(0, std::ranges::mismatch(common, id).in1 - common.begin());
  const size_t skipped = common.rfind('/') + 1;
  for (const auto& [source, position, id] : samples) {
    names_[position] = names.add(std::string_view(id).substr(skipped), data_.schema().row_name(source), source + 1);
    if (const std::string name = fold_case(id); name.ends_with(".nii") || name.ends_with(".nii.gz"))
      from_nifti_.insert(position);
  }
  if (names.clashes() > 0) {
    warn(fmt::format("{} of {} would have the file of another; \"~\" and the row tell the files apart",
                     count_text(names.clashes(), "sample"), data_.name()));
  }
}

void PredictionsFolder::check_file(const Path& name, bool force) const {
  Path path = folder_;
  for (const Path& part : name) {
    path /= part;
    const std::filesystem::file_status status = std::filesystem::symlink_status(path);
    if (!exists(status)) return;
    // Ids must not lead out of the folder, so links are not followed.
    if (!(path == folder_ / name ? is_regular_file(status) : is_directory(status))) {
      throw Error(fmt::format("{} is in the way of the predictions{}", output_name(path),
                              is_symlink(status) ? ", and is a link" : ""),
                  "move it, or choose another folder");
    }
  }
  check_output(path, force);
}

void PredictionsFolder::prepare(const std::vector<Path>& inputs, bool force) {
  name_files();
  std::vector<Path> files;
  for (const auto& [position, name] : names_) files.push_back(folder_ / name);
  protect_inputs(files, inputs);
  made_.make(folder_);
  for (const auto& [position, name] : names_) check_file(name, force);
  stitcher_.emplace(folder_, planes());
}

void PredictionsFolder::add(const Batch& batch, int64_t index, const Answer& answer) {
  const Patch& patch = batch.patches[index];
  if (answer.mask.empty()) return cores_.add(batch, index, patch, core_planes(std::span(answer.numbers), patch));
  const int64_t value_bytes = size_of(dtype_);
  Bytes values(patch.core.pixels() * channels_ * value_bytes);
  std::byte* next = values.data();
  for (int64_t plane = 0; plane < planes(); ++plane) {
    for_each_core_pixel(patch, [&](int64_t pixel) {
      for (int64_t channel = plane; channel < channels_; channel += planes(), next += value_bytes)
        std::memcpy(next, &mask_values_[answer.mask[pixel] * channels_ + channel], value_bytes);  // the low bytes
    });
  }
  cores_.add(batch, index, patch, values);
}

void PredictionsFolder::gather(Communicator& ranks) {
  cores_.gather(ranks, [&](const CoreHead& head, ByteView values) {
    if (const std::optional<Range> place = stitcher_.value().add(head, values)) write_file(head, *place);
  });
}

void PredictionsFolder::write_file(const CoreHead& head, Range place) {
  Stitcher& stitcher = stitcher_.value();
  const Path path = folder_ / names_.at(head.sample);
  NewFolders subfolders;
  subfolders.make(path.parent_path());
  OutputFile file(path);
  if (is_png_) {
    Image image{
        .size = {head.patch.whole[1], head.patch.whole[2]}, .channels = channels_, .is_16_bit = dtype_ == DType::U16};
    image.allocate();
    stitcher.read(place, std::as_writable_bytes(std::span(image.row(0), place.size())));
    Bytes png;
    append_png(image, png);
    file.write(png);
  } else {
    Shape shape = with_extent(model_.output_shape(), head.patch.whole);
    shape[0] = channels_;
    if (model_.targets.is_mask() && channels_ == 1) shape.erase(shape.begin());
    // nibabel shows a file's axes in the reverse order, so the array then lies on the scan that it loads.
    const bool is_fortran = from_nifti_.contains(head.sample);
    if (is_fortran) std::ranges::reverse(shape);
    file.write(bytes_of(npy_header(dtype_, shape, is_fortran)));
    stitcher.copy(place, [&](ByteView bytes) { file.write(bytes); });
  }
  file.publish();
  stitcher.release(place);
}

void PredictionsFolder::finish() {
  std::set<Path> folders;
  for (const auto& [position, name] : names_) folders.insert((folder_ / name).parent_path());
  for (const Path& folder : folders) sync_folder(folder);
  if (const int64_t side = data_.schema().input().resize; side > 0)
    note(fmt::format("the predictions have the size that `shard --resize {}` gave the images, and not their files'",
                     side));
  note(fmt::format("wrote {} to {}", count_text(std::ssize(names_), is_png_ ? "PNG file" : ".npy file"),
                   output_name(folder_)));
}

}  // namespace convoy
