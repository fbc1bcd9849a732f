#include <atomic>
#include <utility>

#include "base/parallel/thread_pool.h"
#include "ingest/bad_sample.h"
#include "ingest/readers.h"
#include "ingest/targets/target_files.h"
#include "ingest/text/text_files.h"
#include "ingest/text/text_sink.h"

namespace convoy {
namespace {

/// Tokenises files of plain text on all the threads, and sends the tokens in the files' order.
class PlainTextReader {
 public:
  PlainTextReader(Inputs& inputs, TextTokenizer& tokenizer, TextSink& sink)
      : inputs_(inputs), tokenizer_(tokenizer), sink_(sink), files_(list_text_files(inputs)) {}

  Schema read() {
    const bool has_classes = !files_[0].class_name.empty();
    sink_.start(has_classes ? TargetKind::Class : TargetKind::None);
    ThreadPool threads(inputs_.threads(), false);
    std::vector<Piece> waiting = read_pieces();
    std::vector<Piece> done;
    // While the other threads tokenise some pieces, the first sends those before them and reads those after them.
    while (!waiting.empty()) {
      std::vector<Piece> following;
      std::atomic<size_t> taken = 0;
      threads.run([&](int member) {
        if (member == 0) {
          send(std::exchange(done, {}));
          following = read_pieces();
        }
        TextTokenizer::Worker worker(tokenizer_);
        for (size_t i = taken++; i < waiting.size(); i = taken++) tokenize(waiting[i], worker);
      });
      done = std::exchange(waiting, std::move(following));
    }
    send(done);

    Schema schema{.has_class_folders = has_classes};
    for (size_t input = 0; input < inputs_.size(); ++input) schema.sources.push_back({inputs_.name(input), 0});
    for (const TextFile& file : files_) ++schema.sources[file.input].rows;
    if (!has_classes) return schema;
    const std::optional<Schema>& like = inputs_.options().like;
    schema.targets = {TargetKind::Class,
                      like ? spell_as_known(classes_.names(), like->targets.names) : classes_.names()};
    return schema;
  }

 private:
  /// A whole file or, with --context, a part of one.
  struct Piece {
    size_t file = 0;
    bool starts_file = true;
    std::string text;
    Bytes row;
    std::optional<Error> problem;  ///< makes the whole file a bad sample
  };

  std::vector<Piece> read_pieces() {
    constexpr size_t kMostBytes = size_t{8} << 20;
    constexpr size_t kMostPieces = 4096;
    std::vector<Piece> pieces;
    for (size_t bytes = 0; next_file_ < files_.size() && bytes < kMostBytes && pieces.size() < kMostPieces;)
      bytes += pieces.emplace_back(read_piece()).text.size();
    return pieces;
  }

  Piece read_piece() {
    Piece piece{.file = next_file_, .starts_file = !open_file_};
    try {
      if (!open_file_)
        open_file_.emplace(InputStream::open(files_[next_file_].path, inputs_.scratch()), inputs_.options().encoding);
      piece.text = tokenizer_.joins_texts() ? open_file_->next(tokenizer_.tokenizer()) : open_file_->whole();
      if (!open_file_->is_at_end()) return piece;
    } catch (const Error& error) {
      // A file that is partly in samples already can no longer be left out.
      if (!piece.starts_file || error.kind() == ErrorKind::Usage) throw;
      piece.problem = error;
    }
    open_file_.reset();
    ++next_file_;
    return piece;
  }

  void tokenize(Piece& piece, TextTokenizer::Worker& worker) const {
    const std::string text = std::exchange(piece.text, {});
    try {
      if (!piece.problem) append(piece.row, worker.row_of(text));
    } catch (const BadSample& fault) {
      piece.problem = fault.at(input_name(files_[piece.file].path));
    }
  }

  void send(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) {
      if (piece.problem) {
        sink_.reject(*piece.problem);
      } else if (piece.starts_file) {
        send_start(piece);
      } else {
        sink_.continue_text(piece.row);
      }
    }
  }

  void send_start(const Piece& piece) {
    const TextFile& file = files_[piece.file];
    Sample sample{.source = static_cast<int64_t>(piece.file), .id = file.id};
    sample.inputs[0] = piece.row;
    const int32_t label = file.class_name.empty() ? 0 : add_class(classes_, file.class_name, inputs_.name(file.input));
    if (!file.class_name.empty()) sample.target = bytes_of_value(label);
    sink_.add(sample, {});
  }

  Inputs& inputs_;
  TextTokenizer& tokenizer_;
  TextSink& sink_;
  std::vector<TextFile> files_;
  size_t next_file_ = 0;
  std::optional<TextPieces> open_file_;
  NameIndex classes_;
};

}  // namespace

Schema read_text_samples(Format format, Inputs& inputs, SampleSink& sink) {
  TextTokenizer tokenizer(inputs.options());
  TextSink counted(tokenizer, sink);
  Schema schema = format == Format::Text ? PlainTextReader(inputs, tokenizer, counted).read()
                                         : read_table_samples(inputs, counted, &tokenizer);
  counted.finish(schema);
  return schema;
}

}  // namespace convoy
